"""A rehearsal's buttons: start, stop and export."""

from bot.home.channels import shown_reply
from bot.jobs.rehearsals import go_on
from bot.listeners.interactions import Click, Handlers
from bot.policy.roles import Refusal
from bot.services import Services
from bot.slack import files
from bot.turns.audience import is_in
from bot.views.actions import Button
from graphs.state.turn import Reply
from infra.conversations import audit
from infra.conversations.channels import rehearsals
from infra.conversations.channels.rehearsals import Rehearsal
from infra.knowledge import corrections
from infra.knowledge.indexing.passages import prose_of
from infra.knowledge.search.evaluation import Question
from infra.postgres.database import Queries
from infra.text.catalogue import tr
from infra.text.terms import keywords, sentences_of, share_found

_ACTION = "rehearsal"


async def start(services: Services, click: Click) -> None:
    rehearsal = await _own(services, click)
    async with services.db.transaction() as tx:
        if not rehearsal.unestimated and await rehearsals.move(
            tx, rehearsal.id, ["ready", "stopped", "done"], "running"
        ):
            await rehearsals.retry_failures(tx, rehearsal.id)
            await _record(tx, "started", rehearsal)
            await go_on(tx, rehearsal.id)


async def stop(services: Services, click: Click) -> None:
    rehearsal = await _own(services, click)
    async with services.db.transaction() as tx:
        unfinished: list[rehearsals.State] = ["reading", "estimating", "ready", "running"]
        if await rehearsals.move(tx, rehearsal.id, unfinished, "stopped"):
            await go_on(tx, rehearsal.id)


async def export(services: Services, click: Click) -> str:
    rehearsal, lines = await _own(services, click), []
    for message in await rehearsals.questions(services.db, rehearsal.id):
        reply = await shown_reply(services, rehearsal, message)
        label = await _evidence(services, reply) if reply else {}
        question = Question.model_validate({"question": message.text, **label})
        lines.append(question.model_dump_json(exclude={"earlier"}) + "\n")
    await files.send(services.slack, click.user, "questions.jsonl", "".join(lines).encode())
    await _record(services.db, "exported", rehearsal)
    return tr(
        "I have sent you questions.jsonl as a direct message. Its sources and evidence are what I "
        "found, so correct them before you run vouch eval."
    )


async def _evidence(services: Services, reply: Reply) -> dict[str, str]:
    """The cited sentence that is most like the reply, and its document."""
    passages, words = await corrections.standings(services.db, reply.cited), keywords(reply.text)
    found = (
        {"source": source.name, "evidence": sentence}
        for source in reply.sources
        for id in source.passage_ids
        if id in passages and source.kind == "document"
        for sentence in sentences_of(prose_of(passages[id].text))
    )
    return max(found, key=lambda each: share_found(words, each["evidence"]), default={})


async def _own(services: Services, click: Click) -> Rehearsal:
    await services.policy.require_admin(click.user, _ACTION)
    rehearsal = await rehearsals.get(services.db, int(click.value))
    if not rehearsal or rehearsal.admin != click.user:
        raise Refusal("That rehearsal is no longer kept. You can run another.")
    if not await is_in(services, click.user, rehearsal.channel):
        raise Refusal("That works only in a channel that you and Vouch are both in.")
    return rehearsal


async def _record(db: Queries, event: str, rehearsal: Rehearsal) -> None:
    await audit.record(db, event, actor=rehearsal.admin, action=_ACTION, subject=rehearsal.channel)


HANDLERS = Handlers(
    {Button.START_REHEARSAL: start, Button.STOP_REHEARSAL: stop, Button.EXPORT_REHEARSAL: export}
)
