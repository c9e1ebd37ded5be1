"""Trying a call again, and knowing when to stop trying."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt
from tenacity.wait import wait_exponential

T = TypeVar("T")


async def retry(
    call: Callable[[], Awaitable[T]],
    *,
    tries: int,
    when: Callable[[Exception], bool],
    pause_asked: Callable[[Exception], float | None] = lambda error: None,
    first_pause: float = 0.5,
    longest_pause: float = 10,
) -> T:
    """Call again after each error that `when` accepts, and in the end raise the last one.

    The pause is the one that the error asks for, else one that doubles. Both are capped.
    """
    doubling = wait_exponential(first_pause)

    def pause(state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        asked = pause_asked(error) if isinstance(error, Exception) else None
        return min(doubling(state) if asked is None else asked, longest_pause)

    async def once() -> T:
        # tenacity awaits a coroutine function only, not a lambda that returns an awaitable.
        return await call()

    return await AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, Exception) and when(error)),
        stop=stop_after_attempt(tries),
        wait=pause,
        reraise=True,
    )(once)


def retry_after(headers: Mapping[str, str]) -> int | None:
    """The seconds that a response's Retry-After header asks for."""
    seconds = str(headers.get("Retry-After", "")).strip()
    return int(seconds) if seconds.isdecimal() else None


def is_cancelled() -> bool:
    """Whether the current task was told to end. A loop that survives errors must ask.

    A cancellation can be lost: Python 3.11's `wait_for`, which the drivers use, drops one that
    comes together with its result.
    """
    task = asyncio.current_task()
    return bool(task and task.cancelling())


async def rest(seconds: float) -> None:
    """The pause between such a loop's rounds, which a lost cancellation must not sit out."""
    if not is_cancelled():
        await asyncio.sleep(seconds)
