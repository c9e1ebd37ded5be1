"""Find Postgres's programs on this machine, or install conda-forge's."""

import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from platformdirs import site_cache_path, user_cache_path

from infra.errors import VouchError
from infra.servers import download

OLDEST_MAJOR = 14
DOWNLOADED_MAJOR = 17
_INSTALLED = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


def find_or_install(major: int | None) -> Path:
    """The folder of `postgres` and `initdb` for a cluster's version, or for a new cluster."""
    for folder in installed_folders():
        found = _major_of(folder)
        if found and (found == major if major else found >= OLDEST_MAJOR):
            return folder
    return _downloaded(major or DOWNLOADED_MAJOR)


def installed_folders() -> Iterator[Path]:
    if on_path := shutil.which("initdb"):
        yield Path(on_path).resolve().parent
    for pattern in _INSTALLED:
        yield from sorted(Path("/").glob(pattern), reverse=True)


def _major_of(folder: Path) -> int | None:
    try:
        if not (folder / "initdb").exists() or not _server_can_reach(folder):
            return None
        answer = subprocess.run([folder / "postgres", "--version"], capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.search(rb"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(version[1]) if version else None


def _server_can_reach(path: Path) -> bool:
    """Under root the server runs as another account, which a private home shuts out."""
    path = path.resolve()
    return os.geteuid() != 0 or all(
        folder.stat().st_mode & stat.S_IXOTH for folder in (path, *path.parents) if folder.exists()
    )


def _downloaded(major: int) -> Path:
    cache = user_cache_path("vouch")
    programs = cache if _server_can_reach(cache) else site_cache_path("vouch")
    prefix = programs / f"postgresql-{major}"
    if not (prefix / download.COMPLETE).exists():
        installer = subprocess.run(
            [sys.executable, "-P", download.__file__, str(major), prefix, cache / "conda"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # Under root another account has to read what is installed.
            umask=0o022,
        )
        if not (prefix / download.COMPLETE).exists():
            reason = installer.stdout.decode(errors="replace").strip() or "interrupted"
            raise VouchError(
                f"PostgreSQL {major} is not installed, and downloading it failed ({reason}). "
                "Check the network, or set CONDA_CHANNEL_ALIAS to your conda mirror. Or install "
                f"it yourself (apt install postgresql-{major}, brew install postgresql@{major}), "
                "or set DATABASE_URL."
            )
    return prefix / "bin"
