"""Everything that has been said and shown, indexed so that no call has to scan it."""

import asyncio
import itertools
import secrets
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from infra.localslack import events
from infra.localslack.delivery import Delivery, Event
from infra.localslack.directory import BOT, Directory, Json
from infra.localslack.errors import ApiError
from infra.localslack.surfaces import File, Message, View

STATUS_SECONDS = 120


@dataclass
class Grant:
    """A trigger or a response URL: good for a while, and for so many uses."""

    user: str
    expires: float
    uses: int
    channel: str = ""
    message: Message | None = None


class Workspace(Directory):
    def __init__(self) -> None:
        super().__init__()
        self.url = ""
        self.scopes: list[str] = []
        self.trigger_seconds = 3.0
        self.response_url_seconds = 1_800.0
        self.stream_seconds = 300.0
        self.delivery = Delivery(self.changed)

        self.messages: dict[tuple[str, str], Message] = {}
        self.threads: dict[tuple[str, str], list[Message]] = {}
        self.roots: defaultdict[str, list[Message]] = defaultdict(list)
        self.ephemerals: defaultdict[str, list[Message]] = defaultdict(list)
        self.statuses: dict[tuple[str, str], tuple[str, float]] = {}
        self.files: dict[str, File] = {}
        self.uploads: dict[str, File] = {}
        self.views: dict[str, View] = {}
        self.modals: defaultdict[str, list[View]] = defaultdict(list)
        self.homes: dict[str, View] = {}
        self.triggers: dict[str, Grant] = {}
        self.response_urls: dict[str, Grant] = {}

        self.version = 0
        self._change = asyncio.Event()
        self._ids = itertools.count(1)
        self._microseconds = 0

    def changed(self) -> None:
        self.version += 1
        self._change.set()
        self._change.clear()

    async def next_change(self, within: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                await self._change.wait()

    def new_id(self, prefix: str) -> str:
        return f"{prefix}{next(self._ids):010}"

    def new_ts(self) -> str:
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1_000)
        seconds, fraction = divmod(self._microseconds, 1_000_000)
        return f"{seconds}.{fraction:06}"

    def add_file(self, user: str, name: str, content: bytes) -> File:
        # Unguessable, because the page shows images without a token.
        id = f"F{secrets.token_hex(10).upper()}"
        url = f"{self.url}/files/{id}/{quote(name, safe='')}"
        self.files[id] = File(id, name, url, user, content)
        return self.files[id]

    def add_message(
        self, user: str, channel: str, thread_ts: str | None = None, **content: Any
    ) -> Message:
        """Stores a message and prepares its events, without sending them."""
        message = Message(directory=self, user=user, channel=channel, ts=self.new_ts(), **content)
        message.as_announced = (message.text, message.blocks)
        if thread_ts and all(each.deleted for each in self.thread_at(channel, thread_ts)):
            # Nothing is left of that thread, so Slack posts into the channel.
            thread_ts = None
        if thread_ts:
            root = self.thread_at(channel, thread_ts)[0]
            message.thread_ts, message.parent_user = root.ts, root.user
        if message.only_for:
            self.ephemerals[message.only_for].append(message)
        else:
            self.messages[channel, message.ts] = message
            self.threads.setdefault((channel, message.root_ts), []).append(message)
            if not thread_ts:
                self.roots[channel].append(message)
            if user == BOT:
                self.statuses.pop((channel, message.root_ts), None)
                self.echo(events.posted(message))
            else:
                message.events = events.posted(message)
        self.changed()
        return message

    def revise(self, message: Message, **content: Any) -> list[Event]:
        previous = message.wire()
        message.show(content.pop("blocks", message.blocks))
        for name, value in content.items():
            setattr(message, name, value)
        message.edited = self.new_ts()
        self.changed()
        return [] if message.only_for else events.changed(message, previous, message.edited)

    def remove(self, message: Message) -> list[Event]:
        message.deleted = True
        self.changed()
        if message.only_for:
            self.ephemerals[message.only_for].remove(message)
            return []
        return events.deleted(message, self.new_ts())

    async def deliver(self, *news: Event | Json, retry: int = 0) -> None:
        """Sends events or their payloads at once, and waits for the first attempt at each."""
        wrapped = [event if isinstance(event, Event) else Event(event) for event in news]
        for attempted in [self.delivery.dispatch(event, retry) for event in wrapped]:
            await attempted.wait()

    def echo(self, echoes: list[Event]) -> None:
        """Slack tells an app about its own messages too."""
        for event in echoes:
            self.delivery.dispatch(event)

    def message_at(self, channel: str, ts: str) -> Message:
        message = self.messages.get((channel, ts))
        if message is None or message.deleted:
            raise ApiError("message_not_found")
        return message

    def thread_at(self, channel: str, ts: str) -> list[Message]:
        """The thread that holds this message, with its deleted messages."""
        if (channel, ts) not in self.messages:
            raise ApiError("thread_not_found")
        return self.threads[channel, self.messages[channel, ts].root_ts]

    def thread(self, message: Message) -> list[Message]:
        """All of the message's thread, oldest first."""
        return [m for m in self.thread_at(message.channel, message.root_ts) if not m.deleted]

    def replies(self, message: Message) -> list[Message]:
        """What the bot has posted in the message's thread since that message."""
        return [m for m in self.thread(message) if m.user == BOT and m.ts > message.ts]

    def history(self, channel: str) -> list[Message]:
        """The channel's top-level messages, oldest first."""
        return [message for message in self.roots[channel] if not message.deleted]

    def status(self, message: Message) -> str:
        """The status line under the message's thread, or an empty string."""
        status, since = self.statuses.get((message.channel, message.root_ts), ("", 0))
        return status if time.monotonic() - since < STATUS_SECONDS else ""

    def new_trigger(self, user: str) -> str:
        id = secrets.token_hex(16)
        self.triggers[id] = Grant(user, time.monotonic() + self.trigger_seconds, uses=1)
        return id

    def new_response_url(self, user: str, channel: str, message: Message | None = None) -> str:
        id = secrets.token_hex(16)
        expires = time.monotonic() + self.response_url_seconds
        self.response_urls[id] = Grant(user, expires, 5, channel, message)
        return f"{self.url}/respond/{id}"
