"""A thread's main job: bring Slack and the graph up to date with what Postgres holds."""

import structlog

from bot.services import Services
from bot.turns import language
from bot.turns.attempt import Attempt
from bot.turns.posting.delivery import deliver_now
from bot.turns.uncalled import take_uncalled
from infra.conversations import retention
from infra.conversations.turns import backlog, inbox
from infra.postgres.database import Session
from infra.text.catalogue import speaking


async def advance(services: Services, session: Session, thread_id: str) -> None:
    """Safe to run at any time and to kill at any line. `session` holds the thread's lock."""
    structlog.contextvars.bind_contextvars(thread_id=thread_id)
    while True:
        # Whatever comes up after this has a job of its own.
        due = await backlog.of(session, thread_id)
        if due.stale_cards or due.pending_posts:
            await deliver_now(services, session, thread_id, cards=due.stale_cards)
        turn = await inbox.next_turn(session, thread_id) if due.open_turns else None
        if turn is None:
            if due.older_checkpoints:
                await retention.prune_checkpoints(
                    session, thread_id, services.settings.rewind_turns
                )
            return
        read = await language.of_conversation(services, session, thread_id, turn.author, turn.text)
        with structlog.contextvars.bound_contextvars(turn_id=turn.id), speaking(read):
            if turn.kind == "uncalled":
                await take_uncalled(services, session, turn)
            elif not await Attempt(services, session, turn).take():
                return
