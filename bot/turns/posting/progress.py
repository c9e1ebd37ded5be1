"""What a thread shows while its graph runs: a status line, then the draft as it is written.

All of it is optional. It yields to rate limits, and no failure here fails the turn.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import structlog

from bot.services import Services
from bot.slack.client import SlackBusy, SlackError, SlackRefused
from bot.slack.pacing import PROGRESS_BUDGETS
from bot.turns.audience import may_show
from bot.turns.posting.delivery import UPDATES, has_strayed, message_arguments
from bot.views import reply
from graphs.state.context import Draft, Progress, Stage
from infra.conversations.posts import outbox
from infra.conversations.posts.outbox import Post
from infra.conversations.threads import Thread
from infra.conversations.turns.inbox import InboxRow
from infra.postgres.database import DatabaseUnavailable, Session
from infra.text.catalogue import mark, tr

log = structlog.get_logger()

# An answer that comes quicker than this is simply posted.
TICK_SECONDS = 0.7
DRAFT_LENGTH = 3_000
_RETIRED = {"method_deprecated", "deprecated_endpoint", "unknown_method"}
_STATUS: dict[Stage, str] = {
    "reading": mark("is searching the documents…"),
    "writing": mark("is writing…"),
    "checking": mark("is checking its answer…"),
    "searching": mark("is searching the web…"),
    "running": mark("is running it…"),
}


@asynccontextmanager
async def showing_progress(
    services: Services, session: Session, turn: InboxRow
) -> AsyncIterator[Callable[[Progress | Draft], None]]:
    """Gives the receiver of a run's events. No stream is left open on the way out."""
    display = _Display(services, session, turn)
    if turn.kind == "expert":
        yield display.receive
        return
    task = asyncio.create_task(display.run())
    try:
        yield display.receive
    except asyncio.CancelledError:
        task.cancel()
        raise
    finally:
        display.finished.set()
        await asyncio.wait([task])


class _Display:
    def __init__(self, services: Services, session: Session, turn: InboxRow) -> None:
        self._services = services
        self._session = session
        self._slack = services.slack
        self._asker = turn.author
        self._thread = Thread.from_id(turn.thread_id)
        self.finished = asyncio.Event()
        self._status, self._shown_status = tr("is thinking…"), ""
        self._text, self._shown_text = "", ""
        self._documents: tuple[str, ...] = ()
        self._post: Post | None = None
        self._ts: str | None = None
        self._streaming = False

    def receive(self, event: Progress | Draft) -> None:
        if isinstance(event, Progress):
            share = tr("is running it… {share:.0%} done", share=event.done)
            self._status = share if event.done else tr(_STATUS[event.stage])
        else:
            self._text, self._documents = event.text[:DRAFT_LENGTH], event.documents

    async def run(self) -> None:
        try:
            while not self.finished.is_set():
                await self._show()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.finished.wait(), TICK_SECONDS)
            await self._stop_stream()
        except SlackBusy as busy:
            for kind in PROGRESS_BUDGETS:
                self._services.pacer.close(kind, busy.retry_after)
        except (SlackError, DatabaseUnavailable) as error:
            # The sender stops a stream that is left open when it replaces the draft.
            log.info("progress_stopped", reason=type(error).__name__)

    async def _show(self) -> None:
        if self._text and self._text != self._shown_text:
            if self._post and self._ts:
                await self._extend_draft(self._post, self._ts)
            else:
                await self._open_draft()
        # Posting clears the status, but replacing a draft would not.
        if not self._post and self._status != self._shown_status and await self._may("status"):
            self._shown_status = self._status
            await self._set_status()

    async def _set_status(self) -> None:
        """The method is deprecated, but its successor shows no text and is only for agent apps."""
        try:
            await self._slack.assistant_threads_setStatus(
                channel_id=self._thread.channel, thread_ts=self._thread.ts, status=self._status
            )
        except SlackRefused as refusal:
            if refusal.code in _RETIRED:
                self._services.pacer.close("status", math.inf)

    async def _may(self, kind: str) -> bool:
        """A run that has lost its lock must not draw over the answer of the run that took over."""
        services, channel = self._services, self._thread.channel
        documents = () if kind == "status" else self._documents
        return (
            services.pacer.allows_progress(kind, channel, UPDATES)
            and await self._session.holds_lock(services.db)
            # Slack would not take a lookup for each few words of a draft.
            and await may_show(
                services,
                services.db,
                self._thread,
                self._asker,
                documents,
                ask_slack=not self._post,
            )
        )

    async def _open_draft(self) -> None:
        db, thread, text = self._services.db, self._thread, self._text
        asker = await self._services.directory.person(self._asker)
        if not await self._may("start") or not (post := await outbox.open_draft(db, thread.id)):
            return
        self._post = post
        try:
            posted = await self._slack.chat_startStream(
                channel=thread.channel,
                thread_ts=thread.ts,
                markdown_text=reply.streamed_draft(text),
                recipient_user_id=self._asker,
                recipient_team_id=asker.team or self._services.identity.team_id,
            )
            self._streaming = True
        except SlackRefused:
            posted = await self._slack.chat_postMessage(
                channel=thread.channel,
                thread_ts=thread.ts,
                **message_arguments(post, reply.draft(text)),
            )
        self._ts, self._shown_text = posted["ts"], text
        await outbox.locate(db, post.id, thread.channel, self._ts)
        if has_strayed(posted):
            self.finished.set()
            await self._stop_stream()
            await self._slack.chat_delete(channel=thread.channel, ts=posted["ts"])

    async def _extend_draft(self, post: Post, ts: str) -> None:
        channel, text = self._thread.channel, self._text
        if self._streaming and text.startswith(self._shown_text):
            if not await self._may("append"):
                return
            added = reply.streamed_draft(text).removeprefix(reply.streamed_draft(self._shown_text))
            try:
                await self._slack.chat_appendStream(channel=channel, ts=ts, markdown_text=added)
            except SlackRefused:
                # It expired, or someone stopped it.
                self._streaming = False
                return
        else:
            await self._stop_stream()
            if not await self._may("update"):
                return
            arguments = message_arguments(post, reply.draft(text))
            await self._slack.chat_update(channel=channel, ts=ts, **arguments)
        self._shown_text = text

    async def _stop_stream(self) -> None:
        if self._streaming and self._ts:
            self._streaming = False
            with suppress(SlackRefused):
                await self._slack.chat_stopStream(channel=self._thread.channel, ts=self._ts)
