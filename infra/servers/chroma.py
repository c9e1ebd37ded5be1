"""The `chroma run` that all processes of a data folder share, on loopback."""

import secrets
import shutil
import socket
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil

from infra.errors import VouchError
from infra.limits import MEGABYTE
from infra.servers.daemon import Daemon

_HOST = "127.0.0.1"
_LEAST_FREE_BYTES = 32 * MEGABYTE


class EmbeddedChroma(Daemon):
    def __init__(self, data_dir: Path) -> None:
        super().__init__("Chroma", data_dir)
        self._port_file = self.folder.with_suffix(".port")
        self._database = self.folder / "chroma.sqlite3"
        self._tenant_file = self.folder / "tenant"

    def url(self) -> str:
        """Start the server or reattach to it. This blocks."""
        # With its folder deleted it goes on answering from open files, and can write nothing.
        if self._listening() and not (self._database.exists() and self._tenant_file.exists()):
            self.stop()
        self.ensure(ready=self._listening, start=self._start)
        return f"http://{_HOST}:{self._last_port()}"

    def tenant(self) -> str:
        """Stands in for a password, which Chroma cannot ask for: nobody can list its tenants."""
        return self._tenant_file.read_text()

    def lacks_room(self) -> bool:
        """Whether the disk is full, which no restart would mend."""
        with suppress(OSError):
            return shutil.disk_usage(self.folder.parent).free < _LEAST_FREE_BYTES
        return False

    def discard(self) -> None:
        """End the server and delete all that it holds. This blocks."""
        with self.stopped():
            shutil.rmtree(self.folder, ignore_errors=True)

    def scrub(self) -> None:
        """Chroma leaves a dropped collection's vectors in its folder, its database and its memory.

        This blocks, and ends the server if there are any.
        """
        with suppress(OSError, sqlite3.Error):
            if not self._orphans():
                return
            with self.stopped(), closing(sqlite3.connect(self._database)) as database:
                database.execute("VACUUM")
                for folder in self._orphans():
                    shutil.rmtree(folder)

    def _orphans(self) -> list[Path]:
        folders = list(self.folder.glob("*/"))
        address = f"{self._database.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as database:
            used = {id for (id,) in database.execute("SELECT id FROM segments")}
        return [folder for folder in folders if folder.name not in used]

    def _start(self) -> None:
        if not self._tenant_file.exists():
            if self._port_file.exists():
                # What an earlier start left is open to other accounts, and Postgres has it all.
                shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._tenant_file.write_text(secrets.token_hex(16))
        # Clients keep their address across a restart, unless another program has taken the port.
        try:
            port = _claim(self._last_port())
        except OSError:
            port = _claim(0)
        self._port_file.write_text(str(port))
        self.spawn(
            [_program(), "run", "--path", ".", "--host", _HOST, "--port", str(port)],
            {"ANONYMIZED_TELEMETRY": "False", "NO_COLOR": "1"},
            cwd=self.folder,
        )

    def _listening(self) -> bool:
        """Ask the process, since whatever answers on the port could be another folder's server."""
        with suppress(psutil.Error):
            if process := self.process():
                return any(c.status == psutil.CONN_LISTEN for c in process.net_connections("tcp4"))
        return False

    def _last_port(self) -> int:
        try:
            return int(self._port_file.read_text())
        except (FileNotFoundError, ValueError):
            return 0


def _claim(port: int) -> int:
    with socket.create_server((_HOST, port)) as listener:
        return int(listener.getsockname()[1])


def _program() -> str:
    program = shutil.which("chroma", path=Path(sys.executable).parent) or shutil.which("chroma")
    if not program:
        raise VouchError("The chroma command is missing. Reinstall Vouch, or set CHROMA_URL.")
    return program
