"""What a new line in a direct message knows of the lines just before it."""

from bot.services import Services
from bot.slack.ids import is_direct
from graphs.conversation import Conversation, saver_on
from graphs.state.memory import MESSAGE_LENGTH, TOPIC_LENGTH, Exchange, Memory
from infra.conversations.threads import Thread
from infra.conversations.turns import history, inbox
from infra.conversations.turns.inbox import InboxRow
from infra.postgres.database import Session
from infra.text import shorten

MOST_EXCHANGES = 5


async def recent_memory(
    services: Services, session: Session, turn: InboxRow, author: str
) -> Memory | None:
    """The memory that its thread starts with, if any. Files and programs stay in their threads."""
    thread = Thread.from_id(turn.thread_id)
    if not is_direct(thread.channel):
        return None
    if turn.kind == "rewind" and not turn.base_checkpoint:
        turn = await inbox.get(session, inbox.turn_id(thread.channel, thread.ts)) or turn
    if not inbox.opens_thread(thread, turn.sent_at):
        return None
    recent = (await history.just_before(session, turn))[-MOST_EXCHANGES:]
    if not recent:
        return None
    memories = [await _memory_after(services, session, each, author) for each in recent]
    # What the replies drew on goes along, so that they are forgotten if it is withdrawn.
    documents = sorted({reference for each in memories for reference in each.documents or ()})
    return Memory(
        exchanges=[each.exchanges[-1] for each in memories],
        results=[each.model_copy(update={"file": ""}) for each in memories[-1].results],
        cited=memories[-1].cited,
        documents=documents,
    )


async def _memory_after(
    services: Services, session: Session, turn: InboxRow, author: str
) -> Memory:
    if turn.checkpoint:
        conversation = Conversation(services.assistant, saver_on(session), turn.thread_id)
        memory: Memory | None = (await conversation.state(turn.checkpoint)).values.get("memory")
        if memory and memory.exchanges and not memory.is_unaccounted:
            return memory
    # People type faster than they are answered, and the question alone gives the topic.
    message, question = shorten(turn.text, MESSAGE_LENGTH), shorten(turn.text, TOPIC_LENGTH)
    asked = Exchange(author=author, message=message, question=question, kind="answer")
    return Memory(exchanges=[asked])
