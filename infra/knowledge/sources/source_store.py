"""Which sources are indexed, and who may see each. A change counts from its commit."""

import re
from datetime import datetime
from pathlib import PurePath
from typing import LiteralString
from urllib.parse import urlsplit

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from infra.errors import VouchError
from infra.knowledge.indexing.index_store import raise_version
from infra.knowledge.indexing.report import SourceReport
from infra.knowledge.sources import normalise
from infra.knowledge.types import Audience
from infra.postgres.database import Queries
from infra.text import clean

_SOURCES: LiteralString = """
    SELECT id, location, channels, base_url, guarded, synced_at, report,
           (SELECT count(*) FROM knowledge_documents
            WHERE source_id = s.id AND live AND problem IS NULL) AS documents
    FROM knowledge_sources s WHERE location IS NOT NULL"""


class UnknownSource(VouchError):
    """No source, or more than one, goes by that name."""


class Source(BaseModel, frozen=True):
    id: int
    location: str
    channels: list[str] | None
    """None means all members."""
    base_url: str | None
    guarded: bool
    """It was added from Slack, so every sync keeps to the places that the operator allows."""
    documents: int
    synced_at: datetime | None
    report: SourceReport | None

    @property
    def name(self) -> str:
        """A folder's or file's own name, or an address without its scheme."""
        address, schemes = re.subn("^https?://", "", self.location)
        return address.rstrip("/") if schemes else PurePath(self.location).name or self.location


def channels_of(audience: Audience | None) -> list[str] | None:
    return None if audience is None or audience.channels is None else list(audience.channels)


async def add_source(
    db: Queries,
    location: str,
    *,
    audience: Audience | None = None,
    base_url: str | None = None,
    guarded: bool = False,
) -> Source:
    """Add a source or update it. An audience or base URL that is not given stays as it was."""
    if base_url and not re.fullmatch(r"https?://[^\s/]+\S*", base_url):
        raise VouchError("Write the base URL as a whole address, such as https://docs.example.com.")
    values = {
        "location": normalise(location),
        "channels": channels_of(audience),
        "base_url": base_url or None,
        "guarded": guarded,
    }
    async with db.transaction() as transaction:
        await transaction.execute("SELECT FROM knowledge_index FOR UPDATE")
        id = await transaction.value(
            """INSERT INTO knowledge_sources AS s (location, channels, base_url, guarded)
               VALUES (%(location)s, %(channels)s, %(base_url)s, %(guarded)s)
               ON CONFLICT (location) DO UPDATE
               SET base_url = coalesce(excluded.base_url, s.base_url),
                   guarded = s.guarded AND excluded.guarded
               RETURNING id""",
            values,
        )
        if audience is not None and await set_audience(transaction, id, audience):
            await raise_version(transaction)
        sources = await list_sources(transaction)
        [added] = (source for source in sources if source.id == id)
        for other in sources:
            _refuse_leak(outer=other, inner=added)
            _refuse_leak(outer=added, inner=other)
        return added


def _refuse_leak(outer: Source, inner: Source) -> None:
    """A document that two sources hold is seen by the audiences of both."""
    folder = re.sub(r"/(index\.html?)?$", "", outer.location)
    if inner.channels is None or not inner.location.startswith(f"{folder}/"):
        return
    if outer.channels is None or not {*outer.channels} <= {*inner.channels}:
        raise VouchError(
            f"{inner.location} lies inside {outer.location}, so its documents could not be kept "
            "to their own channels. Move it out, or add the outer source's other parts one by one."
        )


async def set_audience(db: Queries, source_id: int, audience: Audience) -> bool:
    """Say whether it changed. If so, the caller raises the version."""
    return bool(
        await db.execute(
            """UPDATE knowledge_sources SET channels = %(channels)s
               WHERE id = %(id)s AND channels IS DISTINCT FROM %(channels)s""",
            {"id": source_id, "channels": channels_of(audience)},
        )
    )


async def list_sources(db: Queries) -> list[Source]:
    return await db.all(Source, _SOURCES + " ORDER BY id")


async def find_source(db: Queries, name: str) -> Source:
    """By location, else by short name, else by another spelling of the location."""
    name = clean(name).strip()
    sources = await list_sources(db)
    short = name.rstrip("/").casefold()
    found = (
        [source for source in sources if source.location == name]
        or [source for source in sources if short in _short_names(source)]
        or [source for source in sources if source.location == _normalised(name)]
    )
    if len(found) > 1:
        locations = ", ".join(source.location for source in found)
        raise UnknownSource(f"{name} could be any of {locations}. Give the whole location.")
    if not found:
        known = ", ".join(source.name for source in sources)
        raise UnknownSource(
            f"No source is called {name}. "
            + (f"The sources are {known}." if known else "None has been added yet.")
        )
    return found[0]


def _short_names(source: Source) -> set[str | None]:
    host = urlsplit(source.location).hostname if "://" in source.location else None
    return {clean(source.name).casefold(), host}


def _normalised(name: str) -> str | None:
    try:
        return normalise(name)
    except VouchError:
        return None


async def remove_source(db: Queries, name: str) -> Source:
    async with db.transaction() as transaction:
        await raise_version(transaction)
        source = await find_source(transaction, name)
        await transaction.execute("DELETE FROM knowledge_sources WHERE id = %s", [source.id])
        return source


async def record_sync(db: Queries, source_id: int, report: SourceReport) -> None:
    await db.execute(
        "UPDATE knowledge_sources SET report = %s, synced_at = now() WHERE id = %s",
        [Jsonb(report.model_dump(mode="json")), source_id],
    )
