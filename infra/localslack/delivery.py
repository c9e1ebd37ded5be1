"""Carrying payloads to the app, over Socket Mode or signed HTTP, and awaiting its word."""

import asyncio
import json
import secrets
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlencode

from aiohttp import ClientError, ClientSession, TCPConnector, WSMsgType, web
from slack_sdk.signature import SignatureVerifier

from infra.localslack.directory import APP, Json

Kind = Literal["events_api", "interactive", "slash_commands"]
MAX_CONNECTIONS = 10
PING_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Ack:
    """The app's answer to one attempt. One that comes late counts as none."""

    acknowledged: bool
    seconds: float
    body: Json = field(default_factory=dict)


@dataclass(slots=True)
class Event:
    payload: Json
    attempts: list[Ack] = field(default_factory=list)

    @property
    def type(self) -> str:
        return str(self.payload["event"]["type"])

    @property
    def acknowledged(self) -> bool:
        return any(attempt.acknowledged for attempt in self.attempts)


class Delivery:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.signing_secret = secrets.token_hex(16)
        self.request_url: str | None = None
        self.ack_seconds = 3.0
        self.retry_delays: Sequence[float] = (0.1, 1.0, 5.0)
        self.sockets: deque[web.WebSocketResponse] = deque()
        self.tickets: set[str] = set()
        self._changed = changed
        self._stalled: set[web.WebSocketResponse] = set()
        self._awaited: dict[str, asyncio.Future[Json]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._http: ClientSession | None = None

    @property
    def idle(self) -> bool:
        """No event is on its way or waiting to be retried."""
        return not self._tasks

    def dispatch(self, event: Event, retry: int = 0) -> asyncio.Event:
        """Sends in the background, with retries. The result is set after the first attempt."""
        attempted = asyncio.Event()
        task = asyncio.create_task(self._persist(event, retry, attempted))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: attempted.set())
        return attempted

    async def _persist(self, event: Event, first: int, attempted: asyncio.Event) -> None:
        for retry, delay in enumerate([0, *self.retry_delays[first:]], first):
            await asyncio.sleep(delay)
            event.attempts.append(ack := await self.send("events_api", event.payload, retry))
            attempted.set()
            if ack.acknowledged:
                return

    async def send(self, kind: Kind, payload: Json, retry: int = 0) -> Ack:
        started = time.monotonic()
        body = None
        with suppress(TimeoutError, ClientError, ConnectionError):
            async with asyncio.timeout(self.ack_seconds):
                if self.request_url:
                    body = await self._post(self.request_url, kind, payload, retry)
                elif self.sockets:
                    body = await self._push(kind, payload, retry)
        self._changed()
        return Ack(body is not None, time.monotonic() - started, body or {})

    async def _push(self, kind: Kind, payload: Json, retry: int) -> Json:
        id = secrets.token_hex(16)
        envelope: Json = {
            "envelope_id": id,
            "type": kind,
            "payload": payload,
            "accepts_response_payload": kind != "events_api",
        }
        if kind == "events_api":
            envelope |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
        self.sockets.rotate()
        answer = self._awaited[id] = asyncio.Future[Json]()
        try:
            if self.sockets[0] not in self._stalled:
                await self.sockets[0].send_json(envelope)
            return await answer
        finally:
            del self._awaited[id]

    async def _post(self, url: str, kind: Kind, payload: Json, retry: int) -> Json | None:
        if kind == "events_api":
            body, content_type = json.dumps(payload), "application/json"
        else:
            form = {"payload": json.dumps(payload)} if kind == "interactive" else payload
            body, content_type = urlencode(form), "application/x-www-form-urlencoded"
        now = str(int(time.time()))
        signature = SignatureVerifier(self.signing_secret).generate_signature(
            timestamp=now, body=body
        )
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": str(signature),
        }
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        self._http = self._http or ClientSession(connector=TCPConnector(limit=0))
        async with self._http.post(url, data=body, headers=headers) as response:
            if not 200 <= response.status < 300:
                return None
            if not (text := await response.text()):
                return {}
            is_json = response.content_type == "application/json"
            return dict(json.loads(text)) if is_json else {"text": text}

    async def accept(self, request: web.Request) -> web.WebSocketResponse:
        """Serves one Socket Mode connection for as long as it lasts."""
        ticket = request.query.get("ticket", "")
        if ticket not in self.tickets or len(self.sockets) >= MAX_CONNECTIONS:
            raise web.HTTPForbidden
        self.tickets.remove(ticket)
        socket = web.WebSocketResponse(autoping=False, timeout=1, compress=False)
        await socket.prepare(request)
        hello = {"num_connections": len(self.sockets) + 1, "connection_info": {"app_id": APP}}
        await socket.send_json({"type": "hello", **hello})
        self.sockets.append(socket)
        self._changed()
        try:
            with suppress(ConnectionError):
                while not socket.closed:
                    await self._listen(socket)
        finally:
            self.sockets.remove(socket)
            self._stalled.discard(socket)
            self._changed()
        return socket

    async def _listen(self, socket: web.WebSocketResponse) -> None:
        try:
            frame = await socket.receive(PING_SECONDS)
        except TimeoutError:
            if socket not in self._stalled:
                await socket.ping()
            return
        if socket in self._stalled:
            return
        if frame.type is WSMsgType.PING:
            await socket.pong(frame.data)
        elif frame.type is WSMsgType.TEXT:
            ack = json.loads(frame.data)
            answer = self._awaited.get(ack.get("envelope_id"))
            if answer and not answer.done():
                answer.set_result(ack.get("payload") or {})

    def stall_sockets(self) -> None:
        """The open connections stay open but carry nothing more. New ones work."""
        self._stalled.update(self.sockets)

    async def close_sockets(self, reason: str | None = None) -> None:
        """With a reason, such as refresh_requested, a disconnect message comes first."""
        for socket in list(self.sockets):
            with suppress(ConnectionError):
                if reason:
                    await socket.send_json({"type": "disconnect", "reason": reason})
                await socket.close()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.close_sockets()
        if self._http:
            await self._http.close()
