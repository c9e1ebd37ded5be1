"""Who gets a dispute: the document's owner, or else the experts, or else the admins."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.policy.roles import Refusal
from bot.services import Services
from bot.turns.audience import readable_by, scope_of
from infra.conversations import handoffs
from infra.conversations.threads import Thread
from infra.knowledge import corrections
from infra.knowledge.corrections import Standing
from infra.knowledge.search.access import Access
from infra.knowledge.store.references import references
from infra.postgres import queue
from infra.postgres.database import Session
from infra.text.catalogue import mark

CHANGED = mark("That passage has changed since, or is no longer open to this conversation.")


@dataclass(frozen=True)
class Dispute:
    """One that is ready to be stored."""

    thread: Thread
    member: str
    passage: Standing
    documents: list[str]
    experts: Sequence[str]
    copies: Sequence[str]
    private: bool

    async def open(self, tx: Session, id: str, claim: str) -> None:
        await handoffs.open_handoff(
            tx,
            id=id,
            thread_id=self.thread.id,
            asker=self.member,
            question=claim,
            explanation="",
            tried=[],
            experts=self.experts,
            copies=self.copies,
            private=self.private,
            documents=self.documents,
            passage_id=self.passage.id,
        )
        await handoffs.record(tx, "disputed", self.member, id, self.thread.id)
        await queue.wake(tx, self.thread.id)


async def prepare(services: Services, thread: Thread, member: str, passage_id: int) -> Dispute:
    """Whoever gets it is shown the passage, so only those who may read that are asked."""
    db, policy = services.db, services.policy
    access = Access(db, await scope_of(services, db, thread, member))
    passage = await corrections.standing(db, passage_id)
    if not passage or await access.lost(held := references(passage.document_id)):
        raise Refusal(CHANGED)
    owner = passage.saved_by or (
        passage.owner and await services.directory.with_email(passage.owner)
    )
    private = (await services.directory.channel(thread.channel)).private
    owners = [owner] if owner else []
    for listed in owners, await policy.experts(thread.channel), services.settings.admins:
        people = sorted(await services.directory.users_in(listed))
        if readers := [each for each in people if await readable_by(services, each, [passage])]:
            experts = listed if readers == people else readers
            copies = await policy.needing_copies(experts, thread.channel)
            documents = await access.for_sending(held)
            return Dispute(thread, member, passage, documents, experts, copies, private)
    raise Refusal(
        "Nobody who looks after my answers can open that document. Please tell its author yourself."
    )
