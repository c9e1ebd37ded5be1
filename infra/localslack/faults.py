"""Making calls fail on purpose: scripted, at a seeded rate, or under Slack's rate limits."""

import asyncio
import math
import random
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from aiohttp import web

from infra.localslack.directory import Json

_PER_MINUTE = {
    "chat.postMessage": 60,
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "usergroups.users.list": 20,
    "users.list": 20,
    "apps.connections.open": 50,
    "chat.update": 50,
    "chat.delete": 50,
    "conversations.info": 50,
    "conversations.open": 50,
    "conversations.history": 50,
    "conversations.replies": 50,
    "users.conversations": 50,
}
_TIER_4 = 100
_POST_BURST = 5


@dataclass(frozen=True)
class Error:
    """Answers ok: false with this code."""

    code: str


@dataclass(frozen=True)
class RateLimited:
    retry_after: int = 1


@dataclass(frozen=True)
class HttpError:
    status: int = 503


@dataclass(frozen=True)
class Drop:
    """Carries the call out, then drops the connection without answering."""


@dataclass(frozen=True)
class Hold:
    """Keeps the caller waiting until released: before the call takes effect, or after."""

    after: bool = False
    reached: asyncio.Event = field(default_factory=asyncio.Event)
    released: asyncio.Event = field(default_factory=asyncio.Event)

    def release(self) -> None:
        self.released.set()


@dataclass(frozen=True)
class Trickle:
    """Sends the answer a byte at a time."""

    pause: float


Fault = Error | RateLimited | HttpError | Drop | Hold | Trickle


@dataclass(slots=True)
class Call:
    method: str
    args: Json
    at: float = field(default_factory=time.monotonic)
    fault: Fault | None = None
    response: Json | None = None
    """None while it has not been carried out."""

    @property
    def error(self) -> str | None:
        return (self.response or {}).get("error")


@dataclass
class _Rule:
    method: str
    fault: Fault
    remaining: float
    applies: Callable[[Json], object]


class Faults:
    def __init__(self) -> None:
        self._rules: list[_Rule] = []
        self._speed = 0.0
        # So tight that an app meets it in ordinary use, so it holds even while the others are off.
        self.always_limited = {"usergroups.users.list"}
        self._buckets: dict[tuple[str, object], tuple[float, float]] = {}

    def add(
        self,
        method: str,
        fault: Fault,
        *,
        times: float = 1,
        when: Callable[[Json], object] = lambda args: True,
    ) -> None:
        """Applies to the next calls of a method, or of "*", whose arguments pass `when`."""
        self._rules.append(_Rule(method, fault, times, when))

    def at_rate(self, method: str, fault: Fault, rate: float, *, seed: int = 0) -> None:
        dice = random.Random(seed)
        self.add(method, fault, times=math.inf, when=lambda args: dice.random() < rate)

    def limit_rates(self, speed: float = 1) -> None:
        """Switches on Slack's rate limits, with allowances refilling `speed` times as fast."""
        self._speed = speed

    def clear(self) -> None:
        """Ends every fault and limit, and releases what is held."""
        for rule in self._rules:
            if isinstance(rule.fault, Hold):
                rule.fault.release()
        self._rules.clear()
        self._speed = 0

    async def serve(
        self, request: web.Request, call: Call, carry_out: Callable[[], web.Response]
    ) -> web.Response:
        call.fault = self._scripted(call) or self._throttled(call)
        match call.fault:
            case Error(code):
                return web.json_response({"ok": False, "error": code})
            case RateLimited(seconds):
                body = {"ok": False, "error": "ratelimited"}
                return web.json_response(body, status=429, headers={"Retry-After": str(seconds)})
            case HttpError(status):
                return web.Response(status=status, text="The server failed.")
            case Hold(after, reached, released):
                response = carry_out() if after else None
                reached.set()
                await released.wait()
                return carry_out() if response is None else response
        response = carry_out()
        if isinstance(call.fault, Trickle) and isinstance(response.body, bytes):
            response.body = _slowly(response.body, call.fault.pause)
        if isinstance(call.fault, Drop) and request.transport:
            request.transport.close()
        return response

    def _scripted(self, call: Call) -> Fault | None:
        for rule in self._rules:
            if rule.remaining and rule.method in (call.method, "*") and rule.applies(call.args):
                rule.remaining -= 1
                return rule.fault
        return None

    def _throttled(self, call: Call) -> RateLimited | None:
        """A token bucket for each Web API method, and for posts one for each channel."""
        speed = self._speed or float(call.method in self.always_limited)
        if not speed or "." not in call.method:
            return None
        per_minute = _PER_MINUTE.get(call.method, _TIER_4)
        per_second = per_minute / 60 * speed
        is_post = call.method == "chat.postMessage"
        key = (call.method, call.args.get("channel") if is_post else None)
        capacity = _POST_BURST if is_post else per_minute
        tokens, then = self._buckets.get(key, (capacity, call.at))
        tokens = min(capacity, tokens + (call.at - then) * per_second)
        if tokens < 1:
            return RateLimited(math.ceil((1 - tokens) / per_second))
        self._buckets[key] = (tokens - 1, call.at)
        return None


async def _slowly(content: bytes, pause: float) -> AsyncIterator[bytes]:
    for byte in content:
        await asyncio.sleep(pause)
        yield bytes([byte])
