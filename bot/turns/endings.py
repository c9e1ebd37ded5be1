"""How a turn ends in Slack. Its posts and its outcome are stored in one transaction."""

import structlog

from bot.services import Services
from bot.turns import disputes
from bot.turns.evidence.names import look_up
from bot.turns.posting import dead_ends
from bot.turns.running.preparation import Situation
from bot.views import notices, withheld
from bot.views import reply as reply_view
from bot.views.approvals import account
from bot.views.kit import blocks
from graphs.conversation import Finished
from graphs.state.turn import Reply
from infra.conversations import handoffs, retention
from infra.conversations.channels import uncalled
from infra.conversations.people.connections import is_account
from infra.conversations.posts import outbox
from infra.conversations.threads import Thread
from infra.conversations.turns import direct, inbox
from infra.conversations.turns.inbox import InboxRow
from infra.knowledge import corrections
from infra.knowledge.search.access import Access
from infra.knowledge.store.references import without_passages
from infra.postgres.database import Session
from infra.telemetry.metrics import TURNS
from infra.text.catalogue import tr

log = structlog.get_logger()


class Endings:
    def __init__(self, services: Services, session: Session, turn: InboxRow) -> None:
        self._services = services
        self._session = session
        self._turn = turn
        self._thread = Thread.from_id(turn.thread_id)

    async def hand_off(self, finished: Finished, situation: Situation) -> None:
        turn, reply = self._turn, finished.reply
        experts = await self._services.policy.experts(self._thread.channel)
        documents = without_passages(reply.documents)
        copies = await self._services.policy.needing_copies(experts, self._thread.channel)
        # What could be answered stands as a reply of its own, with its sources, above the card.
        is_shown = reply.offers_expert or reply.sources or reply.files
        partial = await self._pages(reply) if is_shown else []
        async with self._session.transaction() as tx:
            await handoffs.open_handoff(
                tx,
                id=turn.id,
                thread_id=turn.thread_id,
                asker=turn.author,
                question=reply.question or turn.text,
                explanation="" if partial else reply.text,
                tried=reply.tried,
                experts=experts,
                copies=copies,
                private=situation.private,
                documents=await Access(tx, situation.scope).for_sending(documents),
                offered=reply.offers_expert,
            )
            await self.end(reply.kind, partial, finished)

    async def dispute(self, finished: Finished, passage_id: int, situation: Situation) -> None:
        turn = self._turn
        dispute = await disputes.prepare(self._services, self._thread, turn.author, passage_id)
        names = await look_up(self._services.directory, turn.mentions, situation.scope)
        async with self._session.transaction() as tx:
            await dispute.open(tx, turn.id, names.put_in(turn.text))
            await self.end("dispute", [], finished)

    async def reply(self, finished: Finished) -> None:
        reply = finished.reply
        await self.end(
            reply.kind, [] if reply.kind == "noted" else await self._pages(reply), finished
        )

    async def _pages(self, reply: Reply) -> list[blocks.Message]:
        is_own = any(map(is_account, reply.documents))
        can_share = is_own and await direct.origin_of(self._session, self._thread)
        share = [account.share(self._turn.id)] if can_share else []
        return reply_view.reply(self._turn.id, reply, *share)

    async def give_up(self, *, is_damaged: bool) -> None:
        """End the turn in a Retry button, and leave nothing that would fail the next one too."""
        turn = self._turn
        pages = reply_view.reply(turn.id, reply_view.broken(turn.text))
        async with self._session.transaction() as tx:
            if is_damaged:
                await retention.forget_checkpoints(tx, turn.thread_id)
                notice = blocks.notice(tr(notices.MEMORY_LOST))
                await outbox.put(tx, turn.thread_id, f"forgot:{turn.id}", notice, guard=None)
            await dead_ends.withdraw(self._services, tx, turn.thread_id, notices.TURN_FAILED)
            await self.end("failure", [] if turn.kind == "expert" else pages)

    async def end(
        self, outcome: str, pages: list[blocks.Message], finished: Finished | None = None
    ) -> None:
        turn = self._turn
        name = f"reply:{turn.id}"
        documents = finished.reply.documents if finished else []
        guard = outbox.Guard(
            asker=turn.author, documents=documents, instead=withheld.reply(turn.id)
        )
        async with self._session.transaction() as tx:
            await outbox.close_draft(tx, turn.thread_id, becomes=name if pages else None)
            await outbox.put(tx, turn.thread_id, name, pages, guard=guard)
            # Slack takes no empty file.
            for file in (file for file in finished.reply.files if file.size) if finished else ():
                await outbox.put_file(
                    tx, turn.thread_id, f"file:{turn.id}:{file.id}", file.id, guard
                )
            await self._finish(tx, outcome, finished)

    async def answer_uncalled(self, finished: Finished) -> None:
        """If it cannot be posted after all, nothing takes its place."""
        turn, reply = self._turn, finished.reply
        has_experts = await self._services.policy.has_expert(self._thread.channel)
        pages = reply_view.uncalled(turn.id, reply, has_experts=has_experts)
        guard = outbox.Guard(asker=turn.author, documents=reply.documents, instead=None)
        async with self._session.transaction() as tx:
            await outbox.put(tx, turn.thread_id, uncalled.ANSWER + turn.id, pages, guard=guard)
            await self._finish(tx, reply.kind, finished)

    async def _finish(self, tx: Session, outcome: str, finished: Finished | None) -> None:
        turn = self._turn
        if finished:
            reply, checkpoint = finished.reply, finished.checkpoint_id
            await inbox.finish(tx, turn.id, outcome, reply.question, checkpoint, reply.cited)
            if reply.conflict:
                await corrections.note_conflict(tx, reply.conflict)
        else:
            await inbox.finish(tx, turn.id, outcome, "", None)
        TURNS.labels(outcome).inc()
        text = {"text": turn.text} if self._services.settings.log_text else {}
        log.info("turn_ended", outcome=outcome, **text)
