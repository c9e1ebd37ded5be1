"""The glossary's entries in Postgres."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from infra.conversations import audit
from infra.errors import VouchError
from infra.glossary.csv_file import Sheet, export
from infra.glossary.merging import merged
from infra.glossary.spelling import key_of
from infra.glossary.types import Entry, NamingRules
from infra.postgres.database import Queries
from infra.text.catalogue import mark

ACTION = "glossary"


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    removed: int
    unchanged: int

    def __str__(self) -> str:
        return mark(
            "{added:,} added, {changed:,} changed, {removed:,} removed, {unchanged:,} unchanged.",
            added=self.added,
            changed=self.changed,
            removed=self.removed,
            unchanged=self.unchanged,
        )


async def version(db: Queries) -> int:
    return int(await db.value("SELECT version FROM glossary_version"))


async def lock(tx: Queries) -> int:
    """The version, which nobody else can raise until the transaction ends."""
    return int(await tx.value("SELECT version FROM glossary_version FOR UPDATE"))


async def entries(db: Queries) -> list[Entry]:
    return await db.all(Entry, "SELECT * FROM glossary_terms ORDER BY lower(term), term")


async def import_sheet(
    db: Queries, sheet: Sheet, rules: NamingRules, *, replace: bool = False, by: str | None = None
) -> Changes:
    """All of the rows or none. With `replace`, what the sheet lacks is removed.

    `by` is who does it, for the audit record.
    """
    _require_rows(sheet)
    async with editing(db) as tx:
        old = await entries(tx)
        new = await asyncio.to_thread(merged, [] if replace else old, sheet.rows, rules)
        changes = await save(tx, old, new)
        if by:
            await record(tx, "imported", by, str(changes), {*old} - {*new})
        return changes


async def lost_by_replacing(db: Queries, sheet: Sheet, rules: NamingRules) -> list[str]:
    """The terms that would be removed, or lose their meaning, an alias or their internal flag."""
    _require_rows(sheet)
    new = {key_of(e.term): e for e in await asyncio.to_thread(merged, [], sheet.rows, rules)}

    def loses(old: Entry) -> bool:
        if not (kept := new.get(key_of(old.term))):
            return True
        aliases = {*map(key_of, old.aliases)} - {*map(key_of, kept.aliases)}
        return bool(aliases or (old.meaning and not kept.meaning) or old.internal > kept.internal)

    return [entry.term for entry in await entries(db) if loses(entry)]


async def record(
    tx: Queries, event: str, by: str, text: str, replaced: Collection[Entry] = ()
) -> None:
    """Audit a change. What it replaced is kept as CSV, which can be imported again."""
    await audit.record(tx, event, actor=by, action=ACTION, text=text)
    if replaced:
        before = export(sorted(replaced, key=lambda entry: entry.term)).decode("utf-8-sig")
        await audit.record(tx, "replaced", actor=by, action=ACTION, text=before)


def _require_rows(sheet: Sheet) -> None:
    if not sheet.rows:
        raise VouchError("The file has a header, but no terms under it.")


@asynccontextmanager
async def editing(db: Queries) -> AsyncIterator[Queries]:
    """A transaction in which nobody else changes the glossary."""
    async with db.transaction() as tx:
        await tx.execute("UPDATE glossary_version SET version = version + 1")
        yield tx


async def save(tx: Queries, old: Sequence[Entry], new: Sequence[Entry]) -> Changes:
    """Write the difference. A pending word that now has a term stops waiting."""
    stale, fresh = set(old) - set(new), set(new) - set(old)
    await tx.execute("DELETE FROM glossary_terms WHERE term = ANY(%s)", [[e.term for e in stale]])
    await tx.execute(
        """INSERT INTO glossary_terms
           SELECT * FROM jsonb_populate_recordset(NULL::glossary_terms, %s)""",
        [Jsonb([entry.model_dump() for entry in fresh])],
    )
    known = [key_of(form) for entry in fresh for form in entry.forms]
    await tx.execute("DELETE FROM glossary_pending WHERE key = ANY(%s)", [known])
    changed = len({key_of(e.term) for e in stale} & {key_of(e.term) for e in fresh})
    return Changes(len(fresh) - changed, changed, len(stale) - changed, len(new) - len(fresh))
