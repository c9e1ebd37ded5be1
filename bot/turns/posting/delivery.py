"""Make Slack match the outbox: each post once, in order, whatever fails on the way."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import structlog
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.services import Services
from bot.slack import files as slack_files
from bot.slack.client import (
    SlackBusy,
    SlackError,
    SlackRefused,
    SlackUnreachable,
    TokenRefused,
    every,
)
from bot.turns.audience import may_show
from bot.turns.language import of_thread
from bot.turns.posting import dead_ends
from bot.turns.posting.redraw import redraw
from bot.views import reply
from infra.conversations import files
from infra.conversations.channels import uncalled
from infra.conversations.posts import outbox
from infra.conversations.posts.outbox import Post
from infra.conversations.threads import Thread
from infra.conversations.turns import direct
from infra.postgres import queue
from infra.postgres.database import DatabaseUnavailable, Session, translated_errors
from infra.postgres.queue import Postponed, backoff
from infra.text.catalogue import speaking

log = structlog.get_logger()

# How long a post that was sent may take to show up in Slack.
IN_FLIGHT_SECONDS = 2
REFUSALS_BEFORE_GIVING_UP = 3
# Counts only while Slack answers other calls: an outage is waited out.
TIMEOUTS_BEFORE_GIVING_UP = 8
# An edit sends no notification. After this long the asker may have stopped watching the draft, so
# the answer comes as a new message.
WATCHED_SECONDS = 30
UPDATES = "updates"
# Slack gives the last when a streamed draft is to become a message without rich text.
_UNCHANGEABLE = {"cant_update_message", "edit_window_closed", "block_mismatch"}
_CLOCK_DRIFT_SECONDS = 300


async def deliver(services: Services, session: Session, thread_id: str) -> None:
    """The job that needs no turn's worker. `session` holds the thread's delivery lock."""
    structlog.contextvars.bind_contextvars(thread_id=thread_id)
    await _redraw(services, session, thread_id)
    if (wait := await Sender(services, session, thread_id).deliver()) is not None:
        raise Postponed(wait)


async def deliver_now(services: Services, session: Session, thread_id: str, *, cards: bool) -> None:
    """Deliver from within a turn's job, and leave what Slack will not take yet to `deliver`."""
    async with session.lock(queue.delivery_lock(thread_id)):
        if cards:
            await _redraw(services, session, thread_id)
        if (wait := await Sender(services, session, thread_id).deliver()) is not None:
            await queue.deliver_later(session, thread_id, wait)


async def _redraw(services: Services, session: Session, thread_id: str) -> None:
    try:
        await redraw(services, session, thread_id)
    except DatabaseUnavailable:
        raise
    except Exception as error:
        log.error("redraw_failed", exc_info=error)
        await dead_ends.close_undrawable(services, session, thread_id)


def message_arguments(post: Post, message: Mapping[str, Any]) -> dict[str, Any]:
    """The metadata is how a post is recognised, should we never learn its ts."""
    metadata = {"event_type": "vouch_post", "event_payload": {"post": post.id}}
    return {**message, "metadata": metadata, "unfurl_links": False, "unfurl_media": False}


def has_strayed(posted: AsyncSlackResponse) -> bool:
    """Slack puts a reply to a deleted message into the channel itself, and calls that a success."""
    return "thread_ts" not in posted.get("message", {"thread_ts": None})


class Sender:
    def __init__(self, services: Services, session: Session, thread_id: str) -> None:
        self._services = services
        self._slack = services.slack
        self._session = session
        self._thread = Thread.from_id(thread_id)

    async def deliver(self) -> float | None:
        """Send what is pending. Returns the seconds after which the rest is worth another try."""
        waits: dict[str | None, float] = {}
        for post in await outbox.pending(self._session, self._thread.id):
            # New messages to one place keep their order. An update waits only for its own earlier
            # pages, so that a card's new buttons never stand under its old text.
            name = post.key.partition("#")[0]
            line = name if post.slack_id and not post.file_id else post.recipient
            if line not in waits and (wait := await self._attempt(post)) is not None:
                waits[line] = wait
        return min(waits.values(), default=None)

    async def _attempt(self, post: Post) -> float | None:
        pacer = self._services.pacer
        lane = UPDATES if post.slack_id else post.recipient or self._thread.channel
        if wait := pacer.wait_for(lane):
            return wait
        try:
            with translated_errors():
                post = await self._unless_overtaken(await self._screened(post))
                await (self._upload(post, post.file_id) if post.file_id else self._send(post))
        except Postponed as postponed:
            return postponed.seconds
        except SlackBusy as busy:
            pacer.close(lane, busy.retry_after)
            return pacer.wait_for(lane)
        except DatabaseUnavailable:
            raise
        except Exception as error:
            is_slacks = isinstance(error, SlackError)
            reason = str(error) if is_slacks else type(error).__name__
            log.warning("delivery_failed", post=post.key, reason=reason, exc_info=not is_slacks)
            if await self._is_hopeless(post, error):
                with speaking(await of_thread(self._services, self._session, post.thread_id)):
                    await dead_ends.give_up_on_post(self._session, post, reason)
                return 0
            await outbox.count_failure(self._session, post.id)
            return backoff(post.failures)
        return None

    async def _screened(self, post: Post) -> Post:
        """The post, or its stand-in if the conversation may no longer see what it draws on."""
        guard = post.guard
        if not guard or not (post.message or post.file_id):
            return post
        if await may_show(
            self._services, self._session, self._thread, guard["asker"], guard["documents"]
        ):
            return post
        log.info("post_withheld", post=post.key)
        if post.file_id:
            return replace(post, file_id=None, slack_id=None, attempted_at=None)
        return replace(post, message={**guard["instead"]} if guard["instead"] else None)

    async def _unless_overtaken(self, post: Post) -> Post:
        """An uncalled answer is dropped if a person has replied while it waited."""
        turn_id = uncalled.turn_of(post)
        if not turn_id or post.slack_id or post.attempted_at:
            return post
        if post.message and not await uncalled.has_company(self._session, post.thread_id):
            return post
        await uncalled.leave(self._session, turn_id, "for a person")
        return replace(post, message=None)

    async def _is_hopeless(self, post: Post, error: Exception) -> bool:
        failures = post.failures + 1
        if isinstance(error, TokenRefused):
            return False
        if not isinstance(error, SlackUnreachable):
            return failures >= REFUSALS_BEFORE_GIVING_UP
        if failures < TIMEOUTS_BEFORE_GIVING_UP or dead_ends.is_notice(post):
            return False
        try:
            return bool(await self._slack.auth_test())
        except SlackError:
            return False

    async def _send(self, post: Post) -> None:
        channel, ts = post.channel, post.slack_id
        if post.attempted_at:
            channel, ts = await self._find(post, post.attempted_at)
            await outbox.locate(self._session, post.id, channel, ts)
        if post.was_draft and post.message and ts and time.time() - float(ts) > WATCHED_SECONDS:
            await dead_ends.remove_draft(self._session, post)
            raise Postponed(0)
        if channel and ts:
            try:
                await self._change(post, channel, ts)
            except SlackRefused as refusal:
                if refusal.code in _UNCHANGEABLE and post.was_draft:
                    await dead_ends.remove_draft(self._session, post)
                    raise Postponed(0) from None
                if refusal.code not in {"message_not_found", *_UNCHANGEABLE}:
                    raise
                ts = None
        # A card that someone deleted stays deleted, but an answer outlives its draft.
        if post.message and not ts and (post.was_draft or not post.slack_id):
            arguments = message_arguments(post, post.message)
            posted = await self._once(
                post,
                lambda: self._slack.chat_postMessage(
                    channel=post.recipient or self._thread.channel,
                    thread_ts=None if post.recipient else self._thread.ts,
                    **arguments,
                ),
            )
            channel, ts = posted["channel"], posted["ts"]
            if not post.recipient and has_strayed(posted):
                await dead_ends.leave_deleted_thread(self._services, self._session, post, ts)
                raise Postponed(0)
        if direct.is_opener(post) and channel and ts:
            await direct.mark_opened(self._session, post, Thread(channel, ts))
        else:
            await outbox.mark_sent(self._session, post.id, channel, ts or post.slack_id)

    async def _change(self, post: Post, channel: str, ts: str) -> None:
        async def change() -> None:
            if post.message:
                arguments = message_arguments(post, post.message)
                await self._slack.chat_update(channel=channel, ts=ts, **arguments)
            else:
                await self._slack.chat_delete(channel=channel, ts=ts)

        try:
            await change()
        except SlackRefused as refusal:
            if refusal.code != "streaming_state_conflict":
                raise
            await self._slack.chat_stopStream(channel=channel, ts=ts)
            await change()

    async def _upload(self, post: Post, file_id: str) -> None:
        channel, slack_id = self._thread.channel, None
        if post.attempted_at:
            _, found = await self._find(post, post.attempted_at)
            slack_id = found and post.slack_id
        if not slack_id:
            name, content = await files.load(self._session, self._thread.id, file_id)
            slack_id = await slack_files.stage(self._slack, name, content)
            await self._once(
                post,
                lambda: self._slack.files_completeUploadExternal(
                    files=[{"id": slack_id, "title": name}],
                    channel_id=channel,
                    thread_ts=self._thread.ts,
                ),
                slack_id,
            )
        await outbox.mark_sent(self._session, post.id, channel, slack_id)

    async def _once(
        self, post: Post, call: Callable[[], Awaitable[Any]], slack_id: str | None = None
    ) -> Any:
        """Make a call that must not be repeated blindly, since Slack has no idempotency key."""
        await outbox.mark_attempted(self._session, post.id, slack_id)
        try:
            return await call()
        except (SlackBusy, SlackRefused, TokenRefused):
            await outbox.locate(self._session, post.id, None, None)
            raise

    async def _find(self, post: Post, attempted_at: datetime) -> tuple[str | None, str | None]:
        """The channel and ts of a post that Slack may have taken."""
        age = (datetime.now(UTC) - attempted_at).total_seconds()
        recent = {
            "oldest": f"{attempted_at.timestamp() - _CLOCK_DRIFT_SECONDS:.6f}",
            "include_all_metadata": True,
        }
        try:
            if post.recipient:
                channel = (await self._slack.conversations_open(users=post.recipient))["channel"][
                    "id"
                ]
                method = "conversations.history"
            else:
                channel, method = self._thread.channel, "conversations.replies"
                recent["ts"] = self._thread.ts
            messages = await every(self._slack, method, "messages", channel=channel, **recent)
        except SlackRefused as refusal:
            # Where Slack will not say, a doubled answer is better than none.
            log.warning("post_unverifiable", post=post.key, reason=refusal.code)
            return None, None
        for message in reversed(messages):
            if self._is(post, message):
                return channel, message["ts"]
        if 0 <= age < IN_FLIGHT_SECONDS:
            raise Postponed(IN_FLIGHT_SECONDS - age)
        return None, None

    def _is(self, post: Post, message: dict[str, Any]) -> bool:
        if post.file_id:
            return any(file.get("id") == post.slack_id for file in message.get("files", []))
        if message.get("bot_id") != self._services.identity.bot_id:
            return False
        if payload := (message.get("metadata") or {}).get("event_payload"):
            return bool(payload.get("post") == post.id)
        # A stream has no metadata until it is finished.
        return post.was_draft and reply.is_draft(message)
