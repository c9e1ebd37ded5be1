"""A private Postgres cluster in the data folder, reached only through a socket inside it."""

import hashlib
import os
import pwd
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from psycopg import pq

from infra.errors import VouchError
from infra.servers.binaries import find_or_install
from infra.servers.daemon import Daemon, server_environment

_ROLE = "vouch"
_PORT = 5432
_SOCKET = f".s.PGSQL.{_PORT}"
# The shorter of Linux's and macOS's limits.
_SOCKET_PATH_BYTES = 103
_SERVER_SETTINGS = {
    "listen_addresses": "",
    "port": _PORT,
    # The cluster's own folder, whose mode is 0700. A relative path is never too long.
    "unix_socket_directories": ".",
    "max_connections": 300,
    "log_checkpoints": "off",
    # A failed statement or row may hold what someone asked.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class EmbeddedPostgres(Daemon):
    def __init__(self, data_dir: Path) -> None:
        super().__init__("Postgres", data_dir)

    def url(self) -> str:
        """Start the cluster or reattach to it. This blocks."""
        host = quote(os.fsencode(_socket_folder(self.folder)), safe="")
        # Spelled out, so that PG* variables meant for another server do not apply.
        url = f"postgresql://{_ROLE}@/postgres?host={host}&port={_PORT}&sslmode=disable"
        probe = f"{url}&connect_timeout=5".encode()
        self.ensure(ready=lambda: pq.PGconn.ping(probe) == pq.Ping.OK, start=self._start)
        return url

    def _start(self) -> None:
        version_file = self.folder / "PG_VERSION"
        if version_file.exists():
            binaries = find_or_install(int(version_file.read_text()))
        else:
            binaries = find_or_install(None)
            self._create(binaries)
        # No server is running, but Postgres would trust these if their pid has been reused.
        for stale in ("postmaster.pid", f"{_SOCKET}.lock"):
            (self.folder / stale).unlink(missing_ok=True)
        # Copying or restoring a data folder tends to widen this, and Postgres then refuses it.
        self.folder.chmod(0o700)
        settings = [f"--{name}={value}" for name, value in _SERVER_SETTINGS.items()]
        with _unprivileged(self.folder) as (path, options):
            self.spawn([binaries / "postgres", "-D", path, *settings], {"LC_ALL": "C"}, **options)

    def _create(self, binaries: Path) -> None:
        """Build the cluster aside, so that a crash never leaves half of one in its place."""
        if self.folder.exists() and any(self.folder.iterdir()):
            raise VouchError(
                f"{self.folder} is not a Postgres cluster. Move it away, or set VOUCH_DATA_DIR "
                "to another folder."
            )
        for abandoned in self.folder.parent.glob("postgres.new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # The initdb of a killed starter may still be writing, so no name is used twice.
        draft = self.folder.with_suffix(f".new-{os.urandom(4).hex()}")
        draft.mkdir(mode=0o700)
        with _unprivileged(draft) as (path, options):
            initdb = subprocess.run(
                [
                    *(binaries / "initdb", "-D", path, f"--username={_ROLE}", "--auth=trust"),
                    *("--encoding=UTF8", "--locale=C"),
                ],
                env=server_environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                **options,
            )
        if initdb.returncode:
            raise VouchError(
                f"Postgres could not create a cluster in {self.folder.parent}. Set VOUCH_DATA_DIR "
                "to a folder on a local disk, or DATABASE_URL to a server.\n"
                + initdb.stderr.decode(errors="replace").strip()
            )
        draft.replace(self.folder)


@contextmanager
def _unprivileged(cluster: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The path by which a Postgres program reaches the cluster, and the options to run it with.

    Postgres refuses to run as root, and no other account can pass through root's home. So the
    program gets the cluster as an open descriptor, which needs no right to the folders above.
    """
    if os.geteuid() != 0:
        yield str(cluster), {"cwd": "/"}
        return
    if sys.platform != "linux":
        raise VouchError("Postgres does not run as root. Run Vouch as a user, or set DATABASE_URL.")
    if cluster.stat().st_uid == 0:
        _hand_over(cluster)
    owner = cluster.stat()
    descriptor = os.open(cluster, os.O_RDONLY | os.O_DIRECTORY)
    try:
        account = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        yield f"/proc/self/fd/{descriptor}", {"cwd": "/", "pass_fds": [descriptor], **account}
    finally:
        os.close(descriptor)


def _hand_over(cluster: Path) -> None:
    for name in ("postgres", "nobody"):
        with suppress(KeyError, OSError):
            account = pwd.getpwnam(name)
            for path in (*cluster.rglob("*"), cluster):
                os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
            return
    raise VouchError(
        f"Postgres does not run as root, and {cluster} cannot be given to the account postgres or "
        "nobody. Run Vouch as a user, or set DATABASE_URL."
    )


def _socket_folder(cluster: Path) -> Path:
    """The cluster's folder, or a private link to it where clients could not use its name."""
    # To libpq a comma separates hosts.
    if len(os.fsencode(cluster / _SOCKET)) <= _SOCKET_PATH_BYTES and "," not in str(cluster):
        return cluster
    # Not TMPDIR, which may be long itself.
    links = Path(f"/tmp/vouch-{os.geteuid()}")
    try:
        links.mkdir(mode=0o700, exist_ok=True)
        found = links.lstat()
        if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700:
            raise PermissionError
        link = links / hashlib.sha256(os.fsencode(cluster)).hexdigest()[:16]
        with suppress(FileExistsError):
            link.symlink_to(cluster)
    except OSError as error:
        raise VouchError(
            f"The path {cluster} does not suit a socket, and {links} is not a private folder of "
            "yours. Set VOUCH_DATA_DIR to a shorter path without commas."
        ) from error
    return link
