"""The glossary's entries in Postgres."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from infra.errors import VouchError
from infra.glossary.csv_file import Sheet
from infra.glossary.merging import merged
from infra.glossary.spelling import key_of
from infra.glossary.types import Entry, NamingRules
from infra.postgres.database import Queries


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    removed: int
    unchanged: int

    def __str__(self) -> str:
        return (
            f"{self.added:,} added, {self.changed:,} changed, {self.removed:,} removed, "
            f"{self.unchanged:,} unchanged."
        )


async def version(db: Queries) -> int:
    return int(await db.value("SELECT version FROM glossary_version"))


async def entries(db: Queries) -> list[Entry]:
    return await db.all(Entry, "SELECT * FROM glossary_terms ORDER BY lower(term), term")


async def import_sheet(
    db: Queries, sheet: Sheet, rules: NamingRules, *, replace: bool = False
) -> Changes:
    """All of the rows or none. With `replace`, what the sheet lacks is removed."""
    if not sheet.rows and not replace:
        raise VouchError("The file has a header, but no terms under it.")
    async with editing(db) as tx:
        old = await entries(tx)
        new = await asyncio.to_thread(merged, [] if replace else old, sheet.rows, rules)
        return await save(tx, old, new)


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
