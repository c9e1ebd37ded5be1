"""The `chroma run` that all processes of a data folder share, on loopback."""

import shutil
import socket
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from infra.errors import VouchError
from infra.servers.daemon import Daemon

_HOST = "127.0.0.1"


class EmbeddedChroma(Daemon):
    def __init__(self, data_dir: Path) -> None:
        super().__init__("Chroma", data_dir)
        self._port_file = self.folder.with_suffix(".port")

    def url(self) -> str:
        """Start the server or reattach to it. This blocks."""
        self.ensure(ready=self._listening, start=self._start)
        return f"http://{_HOST}:{self._last_port()}"

    def _start(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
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
