"""A server that outlives the command that started it, shared by all processes of a data folder.

The server inherits a lock on its own pid file. The kernel drops that lock when the server's last
process ends, however it ends, so neither a stale file nor a reused pid looks like a live server.
"""

import fcntl
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from infra.errors import VouchError

START_SECONDS = 120
STOP_SECONDS = 20
_POLL_SECONDS = 0.05
# The server records its own pid, so that killing its starter at any moment loses nothing.
_RECORD_PID = ("/bin/sh", "-c", 'echo $$ >&0 && exec "$@"', "sh")
_INHERITED = ("PATH", "HOME", "TZ", "LD_LIBRARY_PATH")


def server_environment() -> dict[str, str]:
    """Enough to run a program, and none of the bot's secrets."""
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


class Daemon:
    def __init__(self, name: str, data_dir: Path) -> None:
        self.name = name
        self.folder = data_dir / name.lower()
        self._pid_file = self.folder.with_suffix(".pid")
        self._log_file = self.folder.with_suffix(".log")

    def ensure(self, ready: Callable[[], bool], start: Callable[[], None]) -> None:
        """Return once the server answers, starting it if it is not running."""
        with self._turn():
            deadline = time.monotonic() + START_SECONDS
            started = False
            while not ((running := self.running()) and ready()):
                if not running and started:
                    raise self._failure("ended while starting")
                if time.monotonic() > deadline:
                    raise self._failure("does not answer")
                if not running:
                    start()
                    started = True
                time.sleep(_POLL_SECONDS)

    def spawn(
        self, command: Sequence[str | Path], env: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        with suppress(FileNotFoundError):
            self._log_file.replace(self._log_file.with_suffix(".log.1"))
        # Chroma logs its tenant's name.
        self._log_file.touch(mode=0o600)
        with self._pid_file.open("w") as pid_file, self._log_file.open("a") as log_file:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            process = subprocess.Popen(
                [*_RECORD_PID, *command],
                stdin=pid_file,
                stdout=log_file,
                stderr=log_file,
                env={**server_environment(), **(env or {})},
                start_new_session=True,
                **options,
            )
        threading.Thread(target=process.wait, name=f"reap-{self.name}", daemon=True).start()

    def running(self) -> bool:
        try:
            with self._pid_file.open() as pid_file:
                fcntl.flock(pid_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def process(self) -> psutil.Process | None:
        """The server's first process, if it is alive and can be seen from here."""
        with suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(self._pid_file.read_text()))
            is_server = self.name.lower() in " ".join(process.cmdline())
            if is_server and os.getsid(process.pid) == process.pid and self.running():
                return process
        return None

    def stop(self) -> bool:
        """End the server, and say whether it was running."""
        if not os.path.exists(self._pid_file):  # noqa: PTH110 (Path.exists raises when denied)
            return False
        with self.stopped() as was_running:
            return was_running

    @contextmanager
    def stopped(self) -> Iterator[bool]:
        """No process starts the server while the block lasts. It is told whether one was ended."""
        with self._turn():
            was_running = self.running()
            if was_running:
                self._end()
            yield was_running

    def _end(self) -> None:
        # To Postgres SIGINT means a clean shutdown that does not wait for clients to leave.
        for request in (signal.SIGINT, signal.SIGKILL):
            if process := self.process():
                with suppress(psutil.Error):
                    process.send_signal(request)
            if self._ends_within(STOP_SECONDS):
                return
        raise VouchError(
            f"The embedded {self.name} is still running. Stop it as the user, and in the "
            "container, that started it."
        )

    def _ends_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while self.running() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return not self.running()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Only one process at a time starts or stops this server."""
        try:
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.folder.with_suffix(".lock")):
                yield
        except OSError as error:
            raise VouchError(
                f"The embedded {self.name} cannot use {error.filename or self.folder} "
                f"({error.strerror}). Set VOUCH_DATA_DIR to a local folder that you can write to."
            ) from error

    def _failure(self, what: str) -> VouchError:
        last_lines = []
        with suppress(OSError):
            last_lines = self._log_file.read_text(errors="replace").strip().splitlines()[-3:]
        advice = f"See {self._log_file}, then run `vouch stop` and try again."
        return VouchError("\n".join([f"The embedded {self.name} {what}. {advice}", *last_lines]))
