"""vouch audit"""

import csv
import json
import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Literal

import click

from bot.cli.operations.stop import demo_folder
from bot.cli.terminal import say
from infra.config.settings import Settings
from infra.conversations import audit as record
from infra.conversations.audit import AuditEntry
from infra.postgres.store import open_store
from infra.readers.spreadsheet import safe_cell

_ROW = "{:19}  {:15}  {:14}  {:18}  {:8}  {}"


async def audit(
    settings: Settings,
    since: datetime | None,
    until: datetime | None,
    user: str | None,
    action: str | None,
    form: Literal["table", "json", "csv"],
) -> None:
    since, until = (at and at.replace(tzinfo=at.tzinfo or UTC) for at in (since, until))
    async with open_store(settings) as db:
        write = {"table": _table, "json": _json_lines, "csv": _csv}[form]()
        is_empty = True
        async for entry in record.entries(db, since=since, until=until, actor=user, action=action):
            is_empty = False
            write(entry)
    if is_empty and (demo := demo_folder(settings)).is_dir():
        variable = f"VOUCH_DATA_DIR={shlex.quote(str(demo))}"
        say(f"No entries. The demo keeps a record of its own: {variable} vouch audit", err=True)


def _plain(entry: AuditEntry) -> dict[str, object]:
    return {**asdict(entry), "at": entry.at.astimezone(UTC).isoformat()}


def _table() -> Callable[[AuditEntry], None]:
    def write(entry: AuditEntry) -> None:
        at = f"{entry.at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
        # On one line, so that a request's text cannot pass for further entries.
        text = entry.text.replace("\n", "\\n")
        say(
            _ROW.format(
                at, entry.event, entry.actor, entry.action, entry.subject[:8], text
            ).rstrip()
        )

    say(_ROW.format("TIME (UTC)", "EVENT", "USER", "ACTION", "SUBJECT", "TEXT"), bold=True)
    return write


def _json_lines() -> Callable[[AuditEntry], None]:
    return lambda entry: click.echo(json.dumps(_plain(entry), ensure_ascii=False))


def _csv() -> Callable[[AuditEntry], None]:
    def write(entry: AuditEntry) -> None:
        rows.writerow(
            {**_plain(entry), "text": safe_cell(entry.text), "action": safe_cell(entry.action)}
        )

    # Without the mark, Excel takes UTF-8 for the local code page.
    sys.stdout.write("\ufeff")
    rows = csv.DictWriter(sys.stdout, [field.name for field in fields(AuditEntry)])
    rows.writeheader()
    return write
