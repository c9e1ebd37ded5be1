"""pg_dump and pg_restore, for the embedded server too. Chroma is refilled from Postgres."""

import asyncio
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from infra.errors import VouchError
from infra.postgres.database import Database
from infra.postgres.migrate import check_server, migrations, pending_migrations
from infra.servers.binaries import find_or_install


async def dump(db: Database, file: Path) -> None:
    """An earlier backup of that name stays until the new one is whole."""
    if len(await pending_migrations(db)) == len(migrations()):
        raise VouchError("This database holds nothing yet. Check DATABASE_URL or VOUCH_DATA_DIR.")
    try:
        with TemporaryDirectory(dir=file.parent, prefix=".vouch-backup-") as scratch:
            draft = Path(scratch, "dump")
            await run_client(db, "pg_dump", "--format=custom", f"--file={draft}")
            await asyncio.to_thread(draft.chmod, 0o600)
            await asyncio.to_thread(draft.replace, file)
    except OSError as error:
        raise VouchError(f"Cannot write {file} ({error.strerror}). Name another file.") from error


async def load(db: Database, file: Path) -> None:
    """All or nothing."""
    if await db.value("SELECT to_regclass('vouch_migrations')"):
        raise VouchError(
            "This database is in use, and a restore overwrites nothing. Point DATABASE_URL at an "
            "empty database, or VOUCH_DATA_DIR at a new folder."
        )
    options = ("--single-transaction", "--no-owner", "--no-privileges")
    await run_client(db, "pg_restore", *options, "--", str(file))


async def run_client(db: Database, name: str, *arguments: str) -> str:
    """Run one of Postgres's programs against the database, and return what it printed."""
    program = await asyncio.to_thread(_program, name, await check_server(db))
    options = {key: str(value) for key, value in conninfo_to_dict(db.url).items()}
    # Every user of the machine can read a command line.
    password = {"PGPASSWORD": options.pop("password")} if "password" in options else {}
    process = await asyncio.create_subprocess_exec(
        *(program, "--no-password", f"--dbname={make_conninfo(**options)}", *arguments),
        env=os.environ | password,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output, complaint = await process.communicate()
    if process.returncode:
        # Later lines quote the rows.
        reason = complaint.decode(errors="replace").partition("\n")[0]
        raise VouchError(f"Nothing was changed. {reason}")
    return output.decode()


def _program(name: str, major: int) -> str | Path:
    """Of the server's own version: an older one refuses it, and a newer one's dump may not load."""
    if on_path := shutil.which(name):
        version = subprocess.run([on_path, "--version"], capture_output=True, text=True).stdout
        if f"(PostgreSQL) {major}." in version:
            return on_path
    return find_or_install(major) / name
