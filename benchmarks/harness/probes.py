"""`vouch serve`, watched from outside: what its sandbox is given, and each step of its jobs.

A step changes something: a write to Postgres or to Slack, a run of a tool, or the release of the
job's lock. Whatever a crash can leave behind, a crash just before one of these leaves too.
"""

import asyncio
import functools
import itertools
import json
import os
import re
import signal
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from benchmarks.harness.processes import FORKS

BeforeStep = Callable[[str, int], Awaitable[None]]
_CHANGES_POSTGRES = re.compile("INSERT|UPDATE|DELETE|pg_advisory_unlock")
_CHANGES_SLACK = ("chat.", "files.", "assistant.")
_job: ContextVar[tuple[str, Iterator[int]] | None] = ContextVar("job", default=None)


def vouch(*arguments: str) -> None:
    from bot.cli import main

    main(arguments)


def serve_watched(programs: Path, before_step: BeforeStep | None) -> None:
    _record_programs(programs)
    if before_step:
        _count_steps(before_step)
    if isinstance(before_step, Staircase):
        _widen_the_shared_pool()
        _follow_calls(before_step.after_call)
    vouch("serve")


def programs_run(programs: Path) -> list[tuple[str, float]]:
    lines = programs.read_text().splitlines() if programs.exists() else []
    return [(text, at) for text, at in map(json.loads, lines)]


class Fuse:
    """Once lit, it kills the first process in which a job comes to that step."""

    def __init__(self) -> None:
        self._step = FORKS.RawValue("i", 0)

    def light(self, step: int) -> None:
        self._step.value = step

    @property
    def lit(self) -> bool:
        return bool(self._step.value)

    async def __call__(self, thread_id: str, step: int) -> None:
        if step == self._step.value:
            self._step.value = 0
            os.kill(os.getpid(), signal.SIGKILL)


class Staircase:
    """Halts the nth thread of each channel before its nth step, so one kill hits every step.

    Timing adds steps to some jobs, so a single step can be missed. The one that matters most is
    made sure of: each thread in `calls` halts once it has made that many, with the last unrecorded.
    """

    def __init__(self, channels: Collection[str], halted: Path, calls: Mapping[str, int]) -> None:
        self._channels = channels
        self._calls_left = dict(calls)
        self._halted = halted
        self._threads: dict[str, list[str]] = defaultdict(list)

    @property
    def halted(self) -> set[str]:
        return set(self._halted.read_text().split()) if self._halted.exists() else set()

    async def __call__(self, thread_id: str, step: int) -> None:
        channel = thread_id.partition(":")[0]
        if channel not in self._channels or thread_id in self._calls_left:
            return
        if thread_id not in (threads := self._threads[channel]):
            threads.append(thread_id)
        if step > threads.index(thread_id):
            await self._halt(thread_id)

    async def after_call(self, thread_id: str) -> None:
        if thread_id in self._calls_left:
            self._calls_left[thread_id] -= 1
            if not self._calls_left[thread_id]:
                await self._halt(thread_id)

    async def _halt(self, thread_id: str) -> None:
        _append(self._halted, thread_id)
        await asyncio.sleep(3600)


def _record_programs(programs: Path) -> None:
    from infra.sandbox.tool import CodeTool

    async def record(tool: CodeTool, text: str, files: Mapping[str, bytes]) -> None:
        _append(programs, json.dumps([text, time.monotonic()]))

    _precede(CodeTool, "run", record)


def _widen_the_shared_pool() -> None:
    """A job that is halted at a write keeps its connection, which a dead one would not."""
    from infra.postgres import store

    vars(store)["open_database"] = functools.partial(vars(store)["open_database"], size=64)


def _follow_calls(after_call: Callable[[str], Awaitable[None]]) -> None:
    from infra.approvals import executor

    call = vars(executor)["_call"]

    async def followed(*args: Any) -> Any:
        output = await call(*args)
        if job := _job.get():
            await after_call(job[0])
        return output

    vars(executor)["_call"] = followed


def _count_steps(before_step: BeforeStep) -> None:
    from psycopg import AsyncCursor

    from bot.jobs import worker
    from bot.slack.client import Slack
    from infra.sandbox.tool import CodeTool
    from infra.tools.websearch import WebSearch

    async def begin(*_: Any, thread_id: str) -> None:
        _job.set((thread_id, itertools.count(1)))

    async def step(*_: Any, **__: Any) -> None:
        if job := _job.get():
            await before_step(job[0], next(job[1]))

    async def statement(cursor: object, query: object, *_: Any, **__: Any) -> None:
        if _CHANGES_POSTGRES.search(str(query)):
            await step()

    async def call(slack: object, method: str, **_: Any) -> None:
        if method.startswith(_CHANGES_SLACK):
            await step()

    _precede(worker, "advance", begin)
    _precede(AsyncCursor, "execute", statement)
    _precede(AsyncCursor, "executemany", statement)
    _precede(Slack, "api_call", call)
    _precede(CodeTool, "run", step)
    _precede(WebSearch, "run", step)


def _precede(owner: object, name: str, first: Callable[..., Awaitable[None]]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    async def both(*args: Any, **kwargs: Any) -> Any:
        await first(*args, **kwargs)
        return await original(*args, **kwargs)

    setattr(owner, name, both)


def _append(file: Path, line: str) -> None:
    with file.open("a") as opened:
        opened.write(f"{line}\n")
