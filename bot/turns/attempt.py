"""Take one turn as far as it goes without a person: to its reply, or to a card."""

import asyncio
from datetime import UTC, datetime, timedelta

import structlog

from bot.policy.grants import in_force
from bot.policy.quotas import require_may_ask
from bot.policy.roles import Refusal
from bot.services import Services
from bot.slack.client import SlackBusy, SlackError, TokenRefused
from bot.turns.direct import ask_directly, can_ask_directly
from bot.turns.endings import Endings
from bot.turns.evidence.recent import recent_memory
from bot.turns.own_documents import answer_directly_too
from bot.turns.posting.progress import showing_progress
from bot.turns.running.driver import Driver, require_length
from bot.turns.running.preparation import Situation, context_for, situation_of, tools_of, turn_for
from bot.turns.running.raising import raise_card
from bot.views import direct as direct_view
from bot.views import notices
from bot.views import reply as reply_view
from bot.views.approvals import account
from bot.views.kit import blocks
from graphs.conversation import CutOff, Finished, Paused, Position
from graphs.state.context import Progress
from graphs.state.turn import Reply
from infra.approvals import ledger
from infra.approvals.ledger import Card
from infra.approvals.slots import Queued
from infra.conversations.posts import outbox
from infra.conversations.threads import Thread
from infra.conversations.turns import direct, inbox
from infra.conversations.turns.inbox import InboxRow
from infra.conversations.turns.reading_slots import NoSlot
from infra.postgres.database import DatabaseUnavailable, Session, translated_errors
from infra.postgres.queue import Postponed, backoff
from infra.text.catalogue import tr, translated

log = structlog.get_logger()

# Attempts that may end in a crash or an outage before the turn is given up.
ATTEMPTS = 6
TOKEN_WAIT_SECONDS = 15
# Replies sent together reach different processes, and may be stored out of order.
SETTLING_TIME = timedelta(milliseconds=100)


class Attempt:
    def __init__(self, services: Services, session: Session, turn: InboxRow) -> None:
        self._services = services
        self._session = session
        self._turn = turn
        self._thread = Thread.from_id(turn.thread_id)
        self._driver = Driver(services.settings, services.assistant, session, turn.thread_id)
        self._conversation = self._driver.conversation
        self._endings = Endings(services, session, turn)

    async def take(self) -> bool:
        """False if the turn waits for a decision or a slot. Its one error boundary is here."""
        try:
            with translated_errors():
                return await self._take()
        except DatabaseUnavailable:
            raise
        except Queued:
            await inbox.reset_attempts(self._session, self._turn.id)
            return False
        except Postponed as postponed:
            await inbox.reset_attempts(self._session, self._turn.id)
            if isinstance(postponed, NoSlot) and postponed.is_long:
                turn, notice = self._turn, blocks.notice(tr(notices.FILE_WAITS))
                await outbox.put(
                    self._session, turn.thread_id, f"waits:{turn.id}", notice, guard=None
                )
            raise
        except SlackBusy as busy:
            await inbox.reset_attempts(self._session, self._turn.id)
            raise Postponed(busy.retry_after) from busy
        except TokenRefused as refusal:
            log.warning("turn_waits_for_token", reason=refusal.code)
            await inbox.reset_attempts(self._session, self._turn.id)
            raise Postponed(TOKEN_WAIT_SECONDS) from refusal
        except SlackError as error:
            log.warning("turn_postponed", exc_info=error)
            raise Postponed(backoff(self._turn.attempts)) from error
        except Refusal as refusal:
            await self._endings.end("refused", blocks.notice(translated(refusal)))
        except Exception as error:
            log.error("turn_failed", exc_info=error)
            await self._give_up()
        return True

    async def _take(self) -> bool:
        turn, session = self._turn, self._session
        if turn.state == "waiting" and await self._let_settle():
            return True
        self._services.reading_slots.require_turn(turn.id)
        position = await self._conversation.position(turn.id) if turn.state == "running" else None
        card = None
        if isinstance(position, Paused):
            card = await ledger.for_interrupt(session, turn.thread_id, position.interrupt_id)
        if card and card.open:
            return await self._hold_messages(card)
        if turn.attempts >= ATTEMPTS:
            await self._give_up()
            return True

        await inbox.start_attempt(session, turn.id)
        if position is None and turn.kind != "expert":
            await self._admit()
        if position or turn.kind == "rewind":
            # A new message says whether its channel is shared. Nothing does for an old one.
            self._services.directory.refresh(self._thread.channel)
            self._services.directory.person.cache_invalidate(turn.author)
        else:
            self._services.directory.refresh_if_quiet(self._thread.channel)
        situation = await situation_of(self._services, turn)
        if position is None and await self._is_overheard_by_outsiders(situation):
            await ask_directly(self._services, session, turn)
            await self._endings.end(direct.MOVED, direct_view.outsiders_here(turn.author))
            return True
        if position is None or isinstance(position, CutOff) or card:
            position = await self._run(position, card, situation)
        match position:
            case Paused():
                await self._pause(position, situation)
            case Finished(reply=Reply(kind="handoff") | Reply(offers_expert=True)):
                await self._endings.hand_off(position, situation)
            case Finished(reply=Reply(disputed=int(passage_id))):
                await self._endings.dispute(position, passage_id, situation)
            case Finished():
                await self._endings.reply(position)
        if not card:
            await answer_directly_too(self._services, session, turn, situation.scope, position)
        return True

    async def _is_overheard_by_outsiders(self, situation: Situation) -> bool:
        return (
            not situation.trusted_channel
            and can_ask_directly(self._turn)
            and await self._services.policy.is_trusted_person(self._turn.author)
        )

    async def _let_settle(self) -> bool:
        is_reply = self._turn.sent_at.timestamp() > float(self._thread.ts) + 1e-5
        left = self._turn.received_at + SETTLING_TIME - datetime.now(UTC)
        if not is_reply or not timedelta(0) < left <= SETTLING_TIME:
            return False
        await asyncio.sleep(left.total_seconds())
        return True

    async def _hold_messages(self, card: Card) -> bool:
        if card.holds_messages:
            return False
        if not await inbox.has_waiting_question(self._session, self._turn.thread_id):
            return False
        await ledger.mark_holding(self._session, card.id)
        return True

    async def _admit(self) -> None:
        turn = self._turn
        require_length(turn.text)
        await require_may_ask(self._services.settings, self._services.db, turn)
        if turn.kind == "rewind":
            pages = reply_view.rewound(turn.author, turn.text)
            await outbox.put(self._session, turn.thread_id, f"rewound:{turn.id}", pages, guard=None)

    async def _run(
        self, position: Position | None, card: Card | None, situation: Situation
    ) -> Position:
        services, session, row = self._services, self._session, self._turn
        conversation = self._conversation
        async with showing_progress(services, session, row) as show:
            if row.attachments and not position:
                show(Progress("reading"))
            context = await context_for(services, session, row, situation)
            async with self._driver.run(row.id, context, show) as run:
                if isinstance(position, Paused) and card:
                    if card.lead.grant_id:
                        # It may have waited for a slot since its granters were checked.
                        await in_force(services.policy, session, row.thread_id)
                    return await self._driver.resume(position, card, run)
                if position:
                    return await conversation.carry_on(run)
                turn = await turn_for(services, session, row, situation, context.thread)
                recent = await recent_memory(services, session, row, turn.author)
                if row.kind == "rewind" and not recent:
                    return await conversation.rewind(turn, row.base_checkpoint, run)
                return await conversation.begin(turn, run, recent)

    async def _pause(self, paused: Paused, situation: Situation) -> None:
        services, session, turn = self._services, self._session, self._turn
        specs = {tool.spec.name: tool.spec for tool in await tools_of(services, turn)}
        # A channel's thread remembers for everyone, so nobody's own account is used there.
        if can_ask_directly(turn) and any(specs[r.action.tool].personal for r in paused.requests):
            await ask_directly(services, session, turn)
            await self._endings.end(direct.MOVED, account.moved(turn.author))
        else:
            await raise_card(services, session, self._driver, turn, situation, paused, specs)

    async def _give_up(self) -> None:
        await self._endings.give_up(is_damaged=await self._conversation.is_damaged())
