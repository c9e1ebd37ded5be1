"""Which messages are for the bot, and storing them before they are acknowledged."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime

import structlog
from slack_bolt import BoltResponse
from slack_bolt.middleware.async_middleware import AsyncMiddleware
from slack_bolt.request.async_request import AsyncBoltRequest

from bot.changes.handoffs import hear_reply
from bot.listeners.events import channels, people
from bot.listeners.interactions import Payload
from bot.services import Services
from bot.slack.markup import mentioned
from bot.slack.messages import (
    attachments_of,
    forwards_of,
    is_from_a_person,
    names_a_colleague,
    references_in,
)
from bot.turns.posting import dead_ends
from infra.conversations import attachments, threads
from infra.conversations.channels import channel_settings, rehearsals, uncalled
from infra.conversations.threads import Thread
from infra.conversations.turns import direct, history, inbox
from infra.conversations.turns.inbox import Arrival
from infra.telemetry.metrics import INTAKE_SECONDS
from infra.text.mrkdwn import as_typed
from infra.text.slack_messages import text_of

log = structlog.get_logger()

EVENTS = ("app_mention", "message", *people.EVENTS)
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
                if (event := req.body["event"])["type"] in people.EVENTS:
                    await people.follow(self._services, event)
                else:
                    await self._store(req.body)
                    await channels.follow(self._services, event)
        except Exception as error:
            # Unacknowledged, the event comes again.
            log.error("event_not_stored", exc_info=error)
            return BoltResponse(status=503)
        return BoltResponse(status=200)

    async def _store(self, body: Payload) -> None:
        event = body["event"]
        match event.get("subtype"):
            case "message_deleted":
                await self._deleted(event, event["deleted_ts"])
            # A deleted message that has replies leaves a tombstone in its place.
            case "message_changed" if event["message"].get("subtype") == "tombstone":
                await self._deleted(event, event["message"]["ts"])
            case "message_changed":
                await self._written(body, event["message"])
            case _:
                await self._written(body, event)

    async def _deleted(self, event: Payload, ts: str) -> None:
        id = inbox.turn_id(event["channel"], ts)
        root = (event.get("previous_message") or {}).get("thread_ts")
        await attachments.retract(self._db, id)
        await rehearsals.forget_threads(self._db, Thread(event["channel"], root or ts).id)
        for each in (id, direct.turn_id(id), uncalled.turn_id(id)):
            await inbox.retract(self._db, each)
            await dead_ends.take_back(self._services, each)
        if root:
            await dead_ends.close_if_card(self._services, Thread(event["channel"], root).id, ts)

    async def _written(self, body: Payload, message: Payload) -> None:
        """A message that was posted, or edited."""
        event = body["event"]
        if self._is_own(message) or _is_late_edit(event, message):
            return
        is_new = message is event
        names = mentioned(message.get("text") or "")
        addressed = self._bot in names or event["type"] == "app_mention"
        if self._is_listed_workflow(message):
            if addressed:
                await self._hear_workflow(self._arrival(body, message, addressed=True), message)
            return
        for_the_bot = addressed or (is_new and event.get("channel_type") == "im")
        if not await self._is_from_a_person(message, for_the_bot=for_the_bot):
            return
        arrival = self._arrival(body, message, addressed=addressed)
        if not is_new:
            for id in (arrival.id, uncalled.turn_id(arrival.id)):
                await inbox.reword(self._db, id, arrival.text, arrival)
            kept = [file["id"] for file in arrival.attachments]
            await attachments.retract(self._db, arrival.id, but=kept)
        if for_the_bot:
            await self._accept(arrival)
        elif is_new and "thread_ts" in message:
            if not await hear_reply(self._services, arrival):
                await self._overhear(arrival, message, is_for_others=bool(names))
        elif is_new and not names_a_colleague(message):
            await self._hear_uncalled(arrival)

    def _is_own(self, message: Payload) -> bool:
        me = self._services.identity
        return message.get("user") == me.user_id or message.get("bot_id") == me.bot_id

    def _is_listed_workflow(self, message: Payload) -> bool:
        ids = {message.get("bot_id"), message.get("app_id")}
        return bool(message.get("bot_id") and ids.intersection(self._services.settings.workflows))

    async def _is_from_a_person(self, message: Payload, *, for_the_bot: bool) -> bool:
        """What an app posts for a person is theirs, but is never taken for a follow-up."""
        if not is_from_a_person(message):
            return False
        if not message.get("bot_id"):
            return True
        return for_the_bot and (await self._services.directory.person(message["user"])).human

    async def _hear_workflow(self, arrival: Arrival, message: Payload) -> None:
        # It may post as a person or as its bot user, and must borrow the rights of neither.
        text = text_of(message, without=self._bot)
        arrival = replace(arrival, author=message["bot_id"], text=text)
        if await history.may_be_a_loop(self._db, arrival):
            log.warning("workflow_ignored", workflow=arrival.author, thread_id=arrival.thread_id)
        else:
            await self._accept(arrival)

    async def _hear_uncalled(self, arrival: Arrival) -> None:
        own = await channel_settings.of(self._db, Thread.from_id(arrival.thread_id).channel)
        if own.is_help_channel(self._services.settings):
            turn = replace(arrival, id=uncalled.turn_id(arrival.id), kind="uncalled", forwards=[])
            async with self._db.transaction() as tx:
                await inbox.accept_uncalled(tx, turn)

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

    def _arrival(self, body: Payload, message: Payload, *, addressed: bool) -> Arrival:
        channel = body["event"]["channel"]
        written_at = (message.get("edited") or message)["ts"]
        return Arrival(
            id=inbox.turn_id(channel, message["ts"]),
            thread_id=Thread(channel, message.get("thread_ts") or message["ts"]).id,
            author=message.get("user") or message["bot_id"],
            text=as_typed(message.get("text") or "", without=self._bot),
            attachments=attachments_of(message),
            forwards=forwards_of(message),
            mentions=[id for id in references_in(message) if id != self._bot],
            shared=bool(body.get("is_ext_shared_channel")),
            sent_at=_time(message["ts"]),
            addressed_at=_time(written_at) if addressed else None,
        )


def _time(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def _is_late_edit(event: Payload, message: Payload) -> bool:
    if message is event and "edited" not in message:
        return False
    changed_at = (message.get("edited") or {}).get("ts") or event["ts"]
    return float(changed_at) - float(message["ts"]) > EDIT_WINDOW_SECONDS
