"""Disputing a passage from a down-vote, correcting it, and telling those who were given it."""

from collections.abc import Sequence

from bot.changes import TooLate
from bot.changes.turns import ERASED
from bot.policy.roles import Refusal
from bot.services import Services
from bot.turns import disputes
from bot.turns.audience import may_show, readable_by
from infra.conversations import audit, handoffs, threads
from infra.conversations.statistics.insights import DAYS
from infra.conversations.threads import Thread
from infra.conversations.turns import history, inbox
from infra.conversations.turns.inbox import InboxRow
from infra.knowledge import corrections
from infra.knowledge.corrections import Standing
from infra.knowledge.store.references import references
from infra.postgres import queue
from infra.postgres.database import Queries, Session
from infra.text.catalogue import mark, tr

TELL = "tell_of_correction"
_ACTION = "correction"
NOT_THEIRS = mark("Only the document's owner, an expert or an admin who can open it may do that.")


async def disputable(services: Services, turn_id: str, user: str) -> list[Standing]:
    """The passages behind a reply, if that person may still be shown them all there."""
    db, turn = services.db, await inbox.get(services.db, turn_id)
    if not turn or not turn.cited:
        return []
    passages = [*(await corrections.standings(db, turn.cited)).values()]
    held = [reference for each in passages for reference in references(each.document_id)]
    thread = Thread.from_id(turn.thread_id)
    return passages if await may_show(services, db, thread, user, held, ask_slack=False) else []


async def dispute(services: Services, turn_id: str, user: str, passage_id: int, claim: str) -> None:
    if not (turn := await inbox.get(services.db, turn_id)):
        raise Refusal(ERASED)
    if passage_id not in (turn.cited or ()):
        raise Refusal(disputes.CHANGED)
    ready = await disputes.prepare(services, Thread.from_id(turn.thread_id), user, passage_id)
    id = inbox.turn_id("dispute", turn_id, user, str(passage_id), claim)
    async with services.db.transaction() as tx:
        await threads.touch(tx, turn.thread_id)
        if not await handoffs.get(tx, id):
            await ready.open(tx, id, claim)


async def correctable(services: Services, subject: str, user: str) -> Standing:
    """`subject` is a passage's id, and then that of the dispute from which they come, if any."""
    id, _, dispute_id = subject.partition(":")
    policy, passage = services.policy, await corrections.standing(services.db, int(id))
    if not passage:
        raise TooLate(tr("That passage has changed since, so it needs no correction."))
    asked = await handoffs.get(services.db, dispute_id)
    is_theirs = (
        user == passage.corrector_id
        or await policy.is_curator(user)
        or (asked and asked.passage_id == passage.id and await policy.may_settle(user, asked))
    )
    if not (is_theirs and await readable_by(services, user, [passage])):
        raise await policy.refusal(user, _ACTION, NOT_THEIRS)
    return passage


async def correct(services: Services, subject: str, user: str, text: str, *, tell: bool) -> None:
    """It settles every open dispute of the passage."""
    id = (await correctable(services, subject, user)).id
    name = (await services.directory.person(user)).name
    async with services.db.transaction() as tx:
        passage = await corrections.correct(tx, id, text, author_id=user, author_name=name)
        if not passage or not passage.correction:
            raise TooLate(tr("That passage has changed since, so it needs no correction."))
        await _record(tx, "corrected", user, passage)
        if tell:
            given = await given_to(tx, [id])
            await tell_of(tx, given, passage.document_id, passage.title, name, passage.correction)
        for each in await handoffs.open_disputes(tx, id):
            await handoffs.move(tx, each.id, "open", "answered", user, passage.correction)


async def remove(services: Services, subject: str, user: str) -> None:
    passage = await correctable(services, subject, user)
    async with services.db.transaction() as tx:
        if await corrections.remove(tx, passage.id):
            await _record(tx, "removed", user, passage)


async def dismiss_conflict(services: Services, subject: str, user: str) -> None:
    pair = [await correctable(services, id, user) for id in subject.split(":")]
    async with services.db.transaction() as tx:
        await corrections.dismiss_conflict(tx, [each.id for each in pair])
        await audit.record(tx, "dismissed", actor=user, action="conflict", subject=subject)


async def given_to(db: Queries, passage_ids: Sequence[int]) -> list[InboxRow]:
    """The recent turns that rested on these. Whoever disputes one is told on their card."""
    open = [each for id in passage_ids for each in await handoffs.open_disputes(db, id)]
    disputing = {(each.thread_id, each.asker) for each in open}
    turns = await history.citing(db, passage_ids, DAYS)
    return [each for each in turns if (each.thread_id, each.author) not in disputing]


async def people_given(db: Queries, passage_ids: Sequence[int]) -> int:
    return len({each.author for each in await given_to(db, passage_ids)})


async def tell_of(
    tx: Session, turns: Sequence[InboxRow], document_id: int, title: str, name: str, text: str
) -> None:
    if turns:
        told = {"document_id": document_id, "title": title, "name": name, "text": text}
        await queue.enqueue(tx, TELL, lock=TELL, priority=0, turns=[t.id for t in turns], **told)


async def _record(tx: Session, event: str, user: str, passage: Standing) -> None:
    text = f"{passage.title}\n{passage.correction}"
    await audit.record(tx, event, actor=user, action=_ACTION, subject=str(passage.id), text=text)
