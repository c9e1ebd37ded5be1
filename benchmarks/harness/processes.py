"""Bots as real processes. They fork from a server that has done the imports, to start quickly."""

import asyncio
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

_PRELOADED = ["bot.runtime", "chromadb", "langchain_chroma", "langchain_openai", "openai.resources"]
_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "PYTHONPATH", "XDG_", "HF_", "LD_LIBRARY_PATH")
FORKS = multiprocessing.get_context("forkserver")


class Process:
    def __init__(self, main: Callable[[], None], settings: Mapping[str, str], log: Path) -> None:
        FORKS.set_forkserver_preload(_PRELOADED)
        self.settings = settings
        self._process = FORKS.Process(target=_enter, args=(main, settings, log), daemon=True)
        self._process.start()

    @property
    def pid(self) -> int:
        assert self._process.pid
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        return self._process.exitcode

    @property
    def cpu_seconds(self) -> float:
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    @property
    def resident_bytes(self) -> int:
        return psutil.Process(self.pid).memory_info().rss

    async def end(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.exit_code is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, how)
        await self.wait(60)

    async def wait(self, seconds: float) -> int:
        deadline = time.monotonic() + seconds
        while (code := self.exit_code) is None:
            if time.monotonic() > deadline:
                raise TimeoutError(f"Process {self.pid} still runs after {seconds} s.")
            await asyncio.sleep(0.02)
        return code


def _enter(main: Callable[[], None], settings: Mapping[str, str], log: Path) -> None:
    """Neither a developer's keys nor their .env may reach a benchmark."""
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    os.environ.clear()
    os.environ.update({**inherited, **settings})
    os.chdir(log.parent)
    with log.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    # Otherwise each kill would leave a named semaphore of tqdm's behind.
    multiprocessing.set_start_method("fork", force=True)
    main()
