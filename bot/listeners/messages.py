"""Which messages are for the bot, and storing them before they are acknowledged."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

import structlog
from slack_bolt import BoltResponse
from slack_bolt.middleware.async_middleware import AsyncMiddleware
from slack_bolt.request.async_request import AsyncBoltRequest

from bot.listeners.interactions import Payload
from bot.services import Services
from bot.slack.files import attachment
from bot.slack.markup import as_typed, mentioned
from bot.turns import dead_ends
from infra.conversations import inbox, threads
from infra.conversations.inbox import Arrival
from infra.conversations.threads import Thread
from infra.telemetry.metrics import INTAKE_SECONDS

log = structlog.get_logger()

EVENTS = ("app_mention", "message")
_FROM_PEOPLE = (None, "file_share", "thread_broadcast")
_SLACKBOT = "USLACKBOT"
# Slack remembers nothing for us, so an edit of a message that retention has erased would be
# taken for a new question. Nobody edits in a forgotten mention a day later.
EDIT_WINDOW_SECONDS = 24 * 3600
_BATCH_SECONDS = 0.002


class Intake(AsyncMiddleware):
    def __init__(self, services: Services) -> None:
        self._services = services
        self._db = services.db
        self._bot = services.identity.user_id
        self._batch: dict[str, Arrival] = {}

    async def async_process(
        self,
        *,
        req: AsyncBoltRequest,
        resp: BoltResponse,
        next: Callable[[], Awaitable[BoltResponse]],
    ) -> BoltResponse:
        if req.body.get("event", {}).get("type") not in EVENTS:
            return await next()
        try:
            with INTAKE_SECONDS.time():
                await self._store(req.body)
        except Exception as error:
            # Unacknowledged, the event comes again.
            log.error("event_not_stored", exc_info=error)
            return BoltResponse(status=503)
        return BoltResponse(status=200)

    async def _store(self, body: Payload) -> None:
        event = body["event"]
        if event.get("subtype") == "message_deleted":
            await inbox.retract(self._db, inbox.turn_id(event["channel"], event["deleted_ts"]))
            if root := (event.get("previous_message") or {}).get("thread_ts"):
                thread = Thread(event["channel"], root)
                await dead_ends.close_if_card(self._services, thread.id, event["deleted_ts"])
            return
        message = event["message"] if event.get("subtype") == "message_changed" else event
        if not _is_from_a_person(message, self._bot) or _is_late_edit(event, message):
            return
        names = mentioned(message.get("text") or "")
        addressed = self._bot in names or event["type"] == "app_mention"
        direct = event.get("channel_type") == "im"
        arrival = self._arrival(event["channel"], message, body)
        is_new = message is event
        if not is_new:
            await inbox.reword(self._db, arrival.id, arrival.text)
        if addressed or (direct and is_new):
            await self._accept(arrival)
        elif is_new and "thread_ts" in message:
            await self._overhear(arrival, message, is_for_others=bool(names))

    async def _overhear(self, arrival: Arrival, message: Payload, *, is_for_others: bool) -> None:
        if is_for_others:
            await threads.note_aside(self._db, arrival.thread_id, arrival.sent_at)
            return
        started = message.get("parent_user_id", arrival.author) == arrival.author
        async with self._db.transaction() as tx:
            await inbox.accept_follow_up(tx, arrival, started_thread=started)

    async def _accept(self, arrival: Arrival) -> None:
        """What arrives together shares a transaction: a mention's two events, or a whole burst."""
        if not self._batch:
            self._stored = asyncio.create_task(self._store_batch())
        self._batch.setdefault(arrival.id, arrival)
        await asyncio.shield(self._stored)

    async def _store_batch(self) -> None:
        await asyncio.sleep(_BATCH_SECONDS)
        batch, self._batch = self._batch, {}
        async with self._db.transaction() as tx:
            await inbox.accept(tx, *batch.values())

    def _arrival(self, channel: str, message: Payload, body: Payload) -> Arrival:
        return Arrival(
            id=inbox.turn_id(channel, message["ts"]),
            thread_id=Thread(channel, message.get("thread_ts") or message["ts"]).id,
            author=message["user"],
            text=as_typed(message.get("text") or "", without=self._bot),
            attachments=[attachment(file) for file in message.get("files", [])],
            shared=bool(body.get("is_ext_shared_channel")),
            sent_at=datetime.fromtimestamp(float(message["ts"]), UTC),
        )


def _is_from_a_person(message: Payload, bot: str) -> bool:
    is_bot = message.get("bot_id") or message.get("user") in (None, bot, _SLACKBOT)
    return not is_bot and message.get("subtype") in _FROM_PEOPLE


def _is_late_edit(event: Payload, message: Payload) -> bool:
    if message is event and "edited" not in message:
        return False
    changed_at = (message.get("edited") or {}).get("ts") or event["ts"]
    return float(changed_at) - float(message["ts"]) > EDIT_WINDOW_SECONDS
