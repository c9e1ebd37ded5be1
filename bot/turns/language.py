"""Which language a person reads, and which a whole conversation is shown."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from bot.services import Services
from bot.slack.ids import is_direct
from graphs.text.markdown import prose_of
from infra.conversations.people import preferences
from infra.conversations.threads import Thread
from infra.conversations.turns import history
from infra.postgres.database import Queries
from infra.text import Language, language_of, looks_like_a_question
from infra.text.catalogue import speaking

# Slack waits three seconds for a listener, and the language matters less than the click.
PATIENCE_SECONDS = 0.7

T = TypeVar("T")


@asynccontextmanager
async def speaking_to(services: Services, user: str) -> AsyncIterator[None]:
    """Translate for one person within the block. It is entered whatever is down."""
    found = await _if_quick(of_person(services, services.db, user))
    with speaking(found or services.settings.language or "en"):
        yield


async def of_person(services: Services, db: Queries, user: str) -> Language:
    """Their setting, or else their Slack's language."""
    return (await preferences.of(db, user)).language or await _of_locale(services, user)


async def of_conversation(
    services: Services, db: Queries, thread_id: str, asker: str, question: str
) -> Language:
    """The operator's choice, or else the asker's. Whoever asks in Korean reads it."""
    if chosen := fixed_for(services, thread_id) or (await preferences.of(db, asker)).language:
        return chosen
    if not looks_like_a_question(question):
        # A word of thanks in another language does not change the thread's.
        question = await history.opening_question(db, thread_id, asker) or question
    return "ko" if language_of(prose_of(question)) == "ko" else await _of_locale(services, asker)


async def of_thread(services: Services, db: Queries, thread_id: str) -> Language:
    """The language of the question that the thread is at, for its card and its notices."""
    if turn := await history.last_begun(db, thread_id):
        return await of_conversation(services, db, thread_id, turn.author, turn.text)
    return fixed_for(services, thread_id) or "en"


def fixed_for(services: Services, thread_id: str) -> Language | None:
    """VOUCH_LANGUAGE, except in a direct message, which one person sees."""
    return None if is_direct(Thread.from_id(thread_id).channel) else services.settings.language


async def _of_locale(services: Services, user: str) -> Language:
    async def locale() -> str:
        return (await services.directory.person(user)).locale

    if known := await _if_quick(locale()):
        return "ko" if known.startswith("ko") else "en"
    return services.settings.language or "en"


async def _if_quick(lookup: Coroutine[Any, Any, T]) -> T | None:
    """None if it fails or is slow. The work that follows meets the same fault, and reports it."""
    task = asyncio.create_task(lookup)
    try:
        await asyncio.wait([task], timeout=PATIENCE_SECONDS)
        return task.result() if task.done() and not task.exception() else None
    finally:
        task.cancel()
