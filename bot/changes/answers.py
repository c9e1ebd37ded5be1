"""Saving, correcting and removing answers, and which of them a curator may change."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.changes.corrections import tell_of
from bot.services import Services
from bot.slack.ids import is_direct
from infra.conversations import audit
from infra.conversations.statistics.insights import DAYS
from infra.conversations.turns import history
from infra.conversations.turns.inbox import InboxRow
from infra.knowledge import corrections, saved_answers
from infra.knowledge.indexing.masking import masked_text
from infra.knowledge.saved_answers import SavedAnswer
from infra.knowledge.types import Audience
from infra.postgres.database import Queries, Session
from infra.text.catalogue import mark

_ACTION = "saved answer"


@dataclass(frozen=True)
class Saving:
    """An answer to save, checked as far as it can be outside its transaction."""

    question: str
    wordings: list[str]
    text: str
    author_id: str
    author_name: str
    audience: Audience
    replaces: SavedAnswer | None
    tell: bool = False
    """Those who were given the one that it replaces."""

    async def store(self, tx: Session) -> None:
        wordings, given = self.wordings, []
        if self.replaces:
            given = await _given(tx, self.replaces) if self.tell else []
            wordings = [*wordings, self.replaces.question, *self.replaces.wordings]
            await saved_answers.remove_answer(tx, self.replaces.id)
            await record_change(tx, "replaced", self.author_id, self.replaces)
        saved = await saved_answers.save_answer(
            tx,
            question=self.question,
            wordings=[each for each in dict.fromkeys(wordings) if each != self.question],
            answer=self.text,
            author_id=self.author_id,
            author_name=self.author_name,
            audience=self.audience,
        )
        await record_change(tx, "added", self.author_id, saved)
        if self.replaces:
            await _tell(tx, given, self.replaces, saved)


async def correct(
    services: Services,
    revision: str,
    user: str,
    question: str,
    wordings: list[str],
    text: str,
    *,
    tell: bool,
) -> SavedAnswer | None:
    """If it has changed since that revision, store nothing, and give it as it is now."""
    id = (await get_editable(services, revision.partition("@")[0], user)).id
    name = (await services.directory.person(user)).name
    async with services.db.transaction() as tx:
        if (now := await saved_answers.lock_answer(tx, id)).revision != revision:
            return now
        given = await _given(tx, now) if tell else []
        saved = await saved_answers.correct_answer(
            tx,
            id,
            question=question,
            wordings=wordings,
            answer=text,
            author_id=user,
            author_name=name,
        )
        await record_change(tx, "corrected", user, saved)
        await _tell(tx, given, now, saved)
    return None


async def people_given(db: Queries, saved: SavedAnswer) -> int:
    return len({each.author for each in await _given(db, saved)})


async def _given(db: Queries, saved: SavedAnswer) -> list[InboxRow]:
    passages = await corrections.passages_of_source(db, saved.id)
    return await history.citing(db, passages, DAYS)


async def _tell(tx: Session, given: list[InboxRow], old: SavedAnswer, new: SavedAnswer) -> None:
    [first, *_] = await corrections.passages_of_source(tx, new.id)
    if new.answer != old.answer and (passage := await corrections.standing(tx, first)):
        text = masked_text(new.answer)
        await tell_of(tx, given, passage.document_id, old.question, new.author_name, text)


async def remove(services: Services, id: str, user: str) -> None:
    saved = await get_editable(services, id, user)
    async with services.db.transaction() as tx:
        await record_change(tx, "removed", user, await saved_answers.remove_answer(tx, saved.id))


async def record_change(tx: Session, event: str, user: str, saved: SavedAnswer) -> None:
    text = f"{saved.question}\n{saved.answer}"
    await audit.record(tx, event, actor=user, action=_ACTION, subject=str(saved.id), text=text)


async def can_save_for(services: Services, channel: str) -> bool:
    return not is_direct(channel) and await services.policy.is_trusted_channel(channel)


async def earlier(
    services: Services, user: str, question: str, audience: Audience
) -> SavedAnswer | None:
    """The newest answer to that question that some of the same people would get."""
    overlapping = [
        each
        for each in await saved_answers.list_answers(services.db)
        if not (each.channels and audience.channels) or {*each.channels} & {*audience.channels}
    ]
    theirs = await editable(services, user, [a for a in overlapping if a.settles(question)])
    return next(iter(theirs), None)


async def get_editable(services: Services, id: str, user: str) -> SavedAnswer:
    policy = services.policy
    if not await policy.is_curator(user):
        raise await policy.refusal(
            user, _ACTION, mark("Only Vouch's experts and admins can change saved answers.")
        )
    saved = await saved_answers.get_answer(services.db, int(id))
    if not await editable(services, user, [saved]):
        raise await policy.refusal(
            user, _ACTION, mark("That answer is saved for a channel that you cannot read.")
        )
    return saved


async def editable(
    services: Services, user: str, answers: Sequence[SavedAnswer]
) -> list[SavedAnswer]:
    """Their own too, since an expert may have answered from outside a private channel."""
    channels = [channel for each in answers for channel in each.channels or []]
    readable = await services.policy.readable(user, channels) if channels else set()
    return [
        each
        for each in answers
        if each.channels is None or each.author_id == user or readable & {*each.channels}
    ]
