"""Keeps the index in step with the channels that sources name."""

from functools import partial

from bot.jobs.source_notices import notify_admins
from bot.jobs.syncs import request_closing, request_refresh, request_sync
from bot.listeners.interactions import Listener, Payload
from bot.services import Services
from bot.views.admin import audiences
from infra.conversations.threads import Thread
from infra.knowledge.sources.source_store import id_of

_ARCHIVING = ("channel_archive", "group_archive")


async def follow(services: Services, event: Payload) -> None:
    """Queue a new reading of the thread in which a message was posted, edited or deleted."""
    me, subtype = services.identity, event.get("subtype")
    message = event.get("message") or event.get("previous_message") or event
    # Most of what Vouch hears can be no evidence, and costs no query here.
    if event["type"] != "message" or event.get("channel_type") in ("im", "mpim"):
        return
    if message.get("bot_id") or f"<@{me.user_id}" in (event.get("text") or ""):
        return
    if not (source_id := await id_of(services.db, f"slack:{event['channel']}")):
        return
    async with services.db.transaction() as tx:
        if subtype == "channel_convert_to_private":
            await request_closing(tx, source_id, event["channel"])
        elif subtype in _ARCHIVING:
            await request_sync(tx, source_id)
        else:
            ts = message.get("thread_ts") or event.get("deleted_ts") or message["ts"]
            await request_refresh(tx, source_id, Thread(event["channel"], ts).id)


def on_id_changed(services: Services) -> Listener:
    """Sharing a private channel can change its id. Its readers change too, so no right follows."""

    async def listen(event: Payload) -> None:
        ids = event["old_channel_id"], event["new_channel_id"]
        await notify_admins(services, partial(audiences.id_changed, *ids))

    return listen
