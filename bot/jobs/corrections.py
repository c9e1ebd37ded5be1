"""Tell those who were given an answer that it has been corrected."""

from bot.services import Services
from bot.turns.language import of_conversation
from bot.views import dispute
from infra.conversations.posts import outbox
from infra.conversations.turns import inbox
from infra.knowledge.store.references import references
from infra.postgres import queue
from infra.postgres.database import Session
from infra.text.catalogue import speaking


async def tell_of_correction(
    services: Services,
    session: Session,
    turns: list[str],
    document_id: int,
    title: str,
    name: str,
    text: str,
) -> None:
    """A thread that may no longer see the document hears nothing."""
    for id in turns:
        if not (turn := await inbox.get(session, id)):
            continue
        thread_id, asker = turn.thread_id, turn.author
        with speaking(await of_conversation(services, session, thread_id, asker, turn.text)):
            pages = dispute.told(asker, title, name, text)
        guard = outbox.Guard(asker=asker, documents=references(document_id), instead=None)
        key = inbox.turn_id(thread_id, asker, str(document_id), text)
        async with session.transaction() as tx:
            await outbox.put(tx, thread_id, f"corrected:{key}", pages, guard=guard)
            await queue.deliver_later(tx, thread_id, 0)
