"""The one job of a thread: bring Slack and the graph up to date with what Postgres holds."""

import structlog

from bot.services import Services
from bot.turns.delivery import Sender
from bot.turns.redraw import redraw
from bot.turns.step import Step
from infra.conversations import agenda, inbox, retention
from infra.postgres.database import Session
from infra.postgres.queue import Postponed


async def advance(services: Services, session: Session, thread_id: str) -> None:
    """Safe to run at any time and to kill at any line. `session` holds the thread's lock."""
    structlog.contextvars.bind_contextvars(thread_id=thread_id)
    sender = Sender(services, session, thread_id)
    while True:
        # Whatever comes up after this has a job of its own.
        due = await agenda.of(session, thread_id)
        if due.stale_cards:
            await redraw(session, thread_id)
        wait = await sender.deliver() if due.stale_cards or due.pending_posts else None
        turn = await inbox.next_turn(session, thread_id) if due.open_turns else None
        if turn is None:
            if due.older_checkpoints:
                await retention.prune_checkpoints(
                    session, thread_id, services.settings.rewind_turns
                )
            break
        with structlog.contextvars.bound_contextvars(turn_id=turn.id):
            if not await Step(services, session, turn).take():
                break
    if wait is not None:
        raise Postponed(wait)
