"""What a new line in a direct message knows of the lines just before it."""

from bot.services import Services
from bot.slack.ids import is_direct
from graphs.conversation import Conversation
from graphs.memory import MESSAGE_LENGTH, TOPIC_LENGTH, Exchange, Memory
from infra.conversations import inbox
from infra.conversations.inbox import InboxRow
from infra.conversations.threads import Thread
from infra.postgres.database import Session
from infra.text import shorten

MOST_EXCHANGES = 5


async def recent_memory(
    services: Services, session: Session, turn: InboxRow, author: str
) -> Memory | None:
    """The memory that its thread starts with, if any. Files and programs stay in their threads."""
    thread = Thread.from_id(turn.thread_id)
    if not is_direct(thread.channel) or not inbox.opens_thread(thread, turn.sent_at):
        return None
    recent = (await inbox.just_before(session, turn))[-MOST_EXCHANGES:]
    exchanges = [await _exchange(services, session, each, author) for each in recent]
    return Memory(exchanges=exchanges) if exchanges else None


async def _exchange(services: Services, session: Session, turn: InboxRow, author: str) -> Exchange:
    if turn.checkpoint:
        conversation = Conversation(services.assistant, session, turn.thread_id)
        memory: Memory | None = (await conversation.state(turn.checkpoint)).values.get("memory")
        if memory and memory.exchanges:
            return memory.exchanges[-1]
    # People type faster than they are answered, and the question alone gives the topic.
    return Exchange(
        author=author,
        message=shorten(turn.text, MESSAGE_LENGTH),
        question=shorten(turn.text, TOPIC_LENGTH),
        kind="answer",
    )
