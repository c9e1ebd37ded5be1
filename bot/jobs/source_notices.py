"""Tell the admins, once, of a source that keeps failing, is withheld, or must be confirmed."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bot.services import Services
from bot.slack.client import SlackError
from bot.turns.language import speaking_to
from bot.views.admin import audiences
from bot.views.kit.blocks import Message
from infra.knowledge.sources import source_store, syncs
from infra.knowledge.store.withholding import Doubt
from infra.postgres import queue
from infra.postgres.database import Session

TASK = "tell_of_sources"
_LOCK = f"job:{TASK}"


async def request_notices(tx: Session) -> None:
    if await syncs.changed_matters(tx) and not await queue.is_waiting(tx, _LOCK):
        await queue.enqueue(tx, TASK, lock=_LOCK, priority=1)


async def look_for_notices(services: Services) -> None:
    """A source may fall overdue, or be synced from a terminal, with no job to notice."""
    async with services.db.transaction() as tx:
        await request_notices(tx)


async def tell_admins(services: Services, session: Session) -> None:
    """What reaches no admin is tried again at the next look."""
    restored = []
    for matters in await syncs.changed_matters(session):
        source = await source_store.get_source(session, matters.source_id)
        if not source or {*matters.now} <= {*matters.told}:
            await syncs.note_told(session, matters)
        elif source.doubt is Doubt.RESTORED:
            restored.append(matters)
        elif await notify_admins(services, partial(audiences.notice, source)):
            await syncs.note_told(session, matters)
    if restored and await notify_admins(services, partial(audiences.after_restore, len(restored))):
        for matters in restored:
            await syncs.note_told(session, matters)


async def notify_admins(services: Services, draw: Callable[[], Message]) -> bool:
    """False if it reached none of them."""
    is_told = False
    with suppress(SlackError):
        for admin in await services.directory.recent_users_in(services.settings.admins):
            with suppress(SlackError):
                if await services.policy.is_admin(admin):
                    async with speaking_to(services, admin):
                        await services.slack.tell(admin, **draw())
                    is_told = True
    return is_told
