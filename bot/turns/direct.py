"""Answer a channel's question where only its asker reads."""

from bot.services import Services
from bot.slack.ids import is_direct, is_workflow
from bot.slack.messages import permalink
from bot.turns.evidence.names import look_up
from bot.views import direct as view
from infra.conversations.threads import Thread
from infra.conversations.turns import direct
from infra.conversations.turns.inbox import InboxRow
from infra.knowledge.types import Scope
from infra.postgres.database import Session


def can_ask_directly(turn: InboxRow) -> bool:
    """A workflow has no direct messages, and an expert's answer is no question."""
    in_channel = not is_direct(Thread.from_id(turn.thread_id).channel)
    return in_channel and turn.kind != "expert" and not is_workflow(turn.author)


async def ask_directly(services: Services, session: Session, turn: InboxRow, why: str = "") -> None:
    """Put the question again in its author's direct messages, with its files and its thread.

    The thread is told nothing, and the turn goes on: the caller decides how it ends.
    """
    thread = Thread.from_id(turn.thread_id)
    scope = Scope(members=True, channel=thread.channel)
    question = (await look_up(services.directory, turn.mentions, scope)).put_in(turn.text)
    url = permalink(services.slack.base_url, thread, thread.ts)
    async with session.transaction() as tx:
        await direct.ask(tx, turn, view.introduction(question, thread.channel, url, why))
