"""Parsing in a child process, so that no file can hang, exhaust or crash the one that indexes."""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Self

import psutil

from infra import limits
from infra.errors import VouchError
from infra.readers.document import Document, ReaderKilled, Section, Unreadable
from infra.text.catalogue import from_json, mark

MEMORY_BYTES = 1_536 * limits.MEGABYTE
# JSON may take twelve bytes for a character, and each section repeats its headings.
_REPLY_BYTES = 40 * limits.DOCUMENT_TEXT_LENGTH
_WATCH_SECONDS = 0.1
# A child that hangs without computing is ended after this many times its limit.
_PATIENCE = 10
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)
_INHERITED = (
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "PYTHONHOME",
    "PATH",
    "TESSDATA_PREFIX",
    "TMPDIR",
)
_PROJECT_ROOT = Path(__file__).parents[2]


class Reader:
    """Reads one file at a time. The child starts on first use, and again after it was ended."""

    def __init__(
        self,
        seconds: float = limits.DOCUMENT_READ_SECONDS,
        memory_bytes: int = MEMORY_BYTES,
        *,
        is_patient: bool = False,
    ) -> None:
        """The child yields to all else. If nobody waits, only its own time need be counted."""
        self._seconds = seconds
        self._longest = seconds * (_PATIENCE if is_patient else 1)
        self._memory_bytes = memory_bytes
        self._child: Process | None = None
        self._turn = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop()

    async def read(self, name: str, data: bytes) -> Document:
        async with self._turn:
            try:
                line = await self._supervised(await self._running(), name, data)
            except BaseException:
                await self._stop()
                raise
        return await asyncio.to_thread(_document_of, line)

    async def _running(self) -> Process:
        if self._child is None or self._child.returncode is not None:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", f"{__package__}.child", str(self._memory_bytes)),
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
                limit=_REPLY_BYTES,
                cwd=_PROJECT_ROOT,
                env=_environment(),
                # Ctrl-C is for the parent, which then ends the child.
                start_new_session=True,
            )
            assert self._child.stdout
            if not await self._child.stdout.readline():
                raise VouchError("The process that reads documents cannot start. Reinstall Vouch.")
        return self._child

    async def _supervised(self, child: Process, name: str, data: bytes) -> bytes:
        limit, began = asyncio.timeout(self._longest), _cpu_seconds(child)

        def extend() -> None:
            nonlocal began
            began = _cpu_seconds(child)
            limit.reschedule(asyncio.get_running_loop().time() + self._longest)

        exchange = asyncio.create_task(_exchange(child, name, data, extend))
        try:
            async with limit:
                while not (await asyncio.wait([exchange], timeout=_WATCH_SECONDS))[0]:
                    if _cpu_seconds(child) - began > self._seconds:
                        raise TimeoutError
                    # macOS ignores the limit that the child sets for itself.
                    with suppress(psutil.Error):
                        if psutil.Process(child.pid).memory_info().rss > self._memory_bytes:
                            raise Unreadable.too_heavy()
            return exchange.result()
        except TimeoutError:
            raise ReaderKilled(
                mark("took more than {count:g} seconds to read", count=self._seconds)
            ) from None
        except (ConnectionError, asyncio.IncompleteReadError):
            if -await child.wait() not in _CRASHES:
                raise ReaderKilled("the process that read it was killed") from None
            raise Unreadable("damaged: it crashed the reader") from None
        except asyncio.LimitOverrunError:
            raise Unreadable.too_long() from None
        finally:
            exchange.cancel()

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            # The child leads a group of its own, which tesseract is in.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            await child.communicate(b"")


def _cpu_seconds(child: Process) -> float:
    with suppress(psutil.Error):
        used = psutil.Process(child.pid).cpu_times()
        return used.user + used.system
    return 0


def _environment() -> dict[str, str]:
    """What Python needs to start. A parser has no use for the bot's tokens."""
    kept = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    path = os.pathsep.join(filter(None, sys.path))
    return {**kept, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"}


async def _exchange(child: Process, name: str, data: bytes, on_page: Callable[[], None]) -> bytes:
    assert child.stdin
    assert child.stdout
    child.stdin.write(json.dumps([name, len(data)]).encode() + b"\n")
    child.stdin.write(data)
    await child.stdin.drain()
    while (line := await child.stdout.readuntil()) == b"\n":
        on_page()
    return line


def _document_of(line: bytes) -> Document:
    reply = json.loads(line)
    if "reason" in reply:
        raise (ReaderKilled if reply.get("killed") else Unreadable)(from_json(reply["reason"]))
    sections = [Section(tuple(path), text, anchor) for path, text, anchor in reply["sections"]]
    stated = reply["date"] and date.fromisoformat(reply["date"])
    warning = from_json(reply["warning"])
    return Document(reply["title"], sections, warning, stated, reply["author"], reply["owner"])
