"""Adding, finding and removing sources. A change counts from its commit."""

import asyncio
import re
from datetime import datetime
from pathlib import PurePath
from typing import LiteralString
from urllib.parse import urlsplit

from pydantic import BaseModel

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.report import SourceReport
from infra.knowledge.sources.changes import Listing
from infra.knowledge.sources.connectors import can_mirror, normalise, service_of
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import absolute_path, refuse_password, web_address
from infra.knowledge.sources.syncs import release_removal, usual_interval
from infra.knowledge.store import audiences, withholding
from infra.knowledge.store.source_audiences import add_extent, channels_of, set_audience
from infra.knowledge.store.state import lock_index, raise_version
from infra.knowledge.store.withholding import Doubt
from infra.knowledge.types import Audience
from infra.postgres.database import Queries
from infra.text import clean, storable
from infra.text.catalogue import joined, mark

_SOURCES: LiteralString = """
    SELECT id, location, channels, mirror, base_url, guarded, synced_at, report, cursor,
           every, failing_since, by_setting, audience_stated, doubt, doubted_at,
           id IN (SELECT id FROM withheld_sources) AS is_withheld,
           (SELECT count(*) FROM knowledge_documents
            WHERE source_id = s.id AND problem IS NULL) AS documents
    FROM knowledge_sources s WHERE location IS NOT NULL"""


class UnknownSource(VouchError):
    """No source, or more than one, goes by that name."""


class Source(BaseModel, frozen=True):
    id: int
    location: str
    channels: list[str] | None
    """None means all members."""
    mirror: bool
    """Each document has its own readers. There are then no channels."""
    base_url: str | None
    guarded: bool
    """It was added from Slack, so every sync keeps to the places that the operator allows."""
    documents: int
    synced_at: datetime | None
    report: SourceReport | None
    cursor: str | None
    every: int | None
    """Seconds between its syncs. None means that it syncs only when asked."""
    failing_since: datetime | None
    by_setting: bool
    """VOUCH_SOURCES has added it, and nobody else."""
    audience_stated: bool
    doubt: Doubt | None
    doubted_at: datetime | None
    is_withheld: bool

    @property
    def name(self) -> str:
        """A folder's or file's own name, or an address without its scheme."""
        address, schemes = re.subn(r"^(?:\w+\+)?https?://", "", self.location)
        return address.rstrip("/") if schemes else PurePath(self.location).name or self.location

    def listing(self, settings: Settings) -> Listing:
        guard = Guard(settings.source_allow) if self.guarded else None
        return Listing(
            self.location, settings, self.base_url, guard, self.cursor, mirror=self.mirror
        )

    @property
    def question(self) -> str | None:
        """Names the present doubt of its audience, so that an old button confirms no new one."""
        return f"{self.id}@{self.doubted_at.timestamp():.6f}" if self.doubted_at else None


async def add_source(
    db: Queries,
    location: str,
    *,
    audience: Audience | None = None,
    base_url: str | None = None,
    guarded: bool = False,
    every: int | None = None,
    by_setting: bool = False,
) -> Source:
    """Add a source or update it. What is not given stays as it was. `every` 0 means never."""
    if base_url:
        _check_base(base_url)
    location = await locate(db, location)
    if audience and audience.mirror and not can_mirror(location):
        raise VouchError(
            "{location} cannot be mirrored, since it does not tell who may open each document. "
            "Only Google Drive, Confluence and Slack do. Give it to channels or to everyone.",
            location=location,
        )
    target = await _target_of(location)
    values = {
        "location": location,
        "target": target,
        "channels": channels_of(audience),
        "base_url": base_url or None,
        "guarded": guarded,
        "every": every,
        "usual": usual_interval(location, None),
        "by_setting": by_setting,
    }
    async with db.transaction() as transaction:
        await lock_index(transaction)
        # A link to a folder that is a source already becomes that source's name. Release 0.1 knew
        # every source by its target, and a second, open source would undo its audience.
        await transaction.execute(
            """UPDATE knowledge_sources SET location = %(location)s WHERE location = %(target)s
               AND NOT EXISTS (SELECT FROM knowledge_sources WHERE location = %(location)s)""",
            values,
        )
        id = await transaction.value(
            """INSERT INTO knowledge_sources AS s (location, channels, audience_stated, base_url,
                                                   guarded, by_setting, every, every_stated)
               VALUES (%(location)s, %(channels)s, false, %(base_url)s, %(guarded)s, %(by_setting)s,
                       nullif(coalesce(%(every)s::int, %(usual)s), 0), %(every)s::int IS NOT NULL)
               ON CONFLICT (location) DO UPDATE
               SET base_url = coalesce(excluded.base_url, s.base_url),
                   guarded = s.guarded AND excluded.guarded,
                   by_setting = s.by_setting AND excluded.by_setting,
                   every = nullif(coalesce(%(every)s::int, s.every), 0),
                   every_stated = s.every_stated OR excluded.every_stated
               RETURNING id""",
            values,
        )
        await transaction.execute(
            """UPDATE knowledge_sources
               SET due_at = coalesce(synced_at, now()) + every * interval '1 s' WHERE id = %s""",
            [id],
        )
        await add_extent(transaction, id, target)
        if audience is not None:
            await withholding.settle(transaction, id)
            if await set_audience(transaction, id, audience):
                await raise_version(transaction)
        sources = await list_sources(transaction)
        [added] = (source for source in sources if source.id == id)
        for other in sources:
            _refuse_leak(outer=other, inner=added)
            _refuse_leak(outer=added, inner=other)
        return added


def _check_base(url: str) -> None:
    refuse_password(url, in_query=True)
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise VouchError("Write the base URL as a whole address, such as https://docs.example.com.")
    web_address(url)


async def locate(db: Queries, location: str) -> str:
    """The spelling under which a source is stored, or would be.

    A source keeps its own, though its folder is missing or a connector now knows its site's host.
    """
    is_web = re.match(r"(?i)\s*https?://", location) and len(location.split()) == 1
    spelled = str(web_address(location)) if is_web else storable(location)
    return spelled if await id_of(db, spelled) else normalise(location)


def _refuse_leak(outer: Source, inner: Source) -> None:
    """Refuse a restricted folder or site that is named inside a wider one.

    A service's pages cannot be moved out so easily, and take the narrower audience instead.
    """
    if service_of(inner.location):
        return
    folder = re.sub(r"/(index\.html?)?$", "", outer.location)
    if inner.channels is None or not inner.location.startswith(f"{folder}/"):
        return
    if outer.channels is None or not {*outer.channels} <= {*inner.channels}:
        raise VouchError(
            "{inner} lies inside {outer}, so its documents could not be kept to their "
            "own channels. Move it out, or add the outer source's other parts one by "
            "one.",
            inner=inner.location,
            outer=outer.location,
        )


async def sources_opened_by(db: Queries, source: Source) -> list[str]:
    """The locations of the restricted sources of which this one shows a part to others."""
    rules = await audiences.Rules.load(db, source.id)
    return [outer.location or "" for outer in rules.opened_by(source.id)]


async def opened_without(db: Queries, source: Source) -> dict[str, int]:
    """How many documents of each other source only this one keeps closed, by location."""
    return await audiences.opened_without(db, source.id) if source.channels is not None else {}


async def follow_links(db: Queries) -> None:
    """Note where each restricted source leads now, before any other source is read there."""
    for source in await db.all(
        audiences.Holder,
        """SELECT id, location, extents, channels FROM knowledge_sources
           WHERE channels IS NOT NULL AND location IS NOT NULL""",
    ):
        if (target := await _target_of(source.location or "")) not in source.extents:
            await add_extent(db, source.id, target)


async def _target_of(location: str) -> str:
    if not location.startswith("/"):
        return location
    return storable(str(await asyncio.to_thread(absolute_path, location)))


async def get_source(db: Queries, id: int) -> Source | None:
    return await db.one(Source, _SOURCES + " AND id = %s", [id])


async def id_of(db: Queries, location: str) -> int | None:
    query = "SELECT id FROM knowledge_sources WHERE location = %s"
    id: int | None = await db.value(query, [location])
    return id


async def list_sources(db: Queries) -> list[Source]:
    return await db.all(Source, _SOURCES + " ORDER BY id")


async def find_source(db: Queries, name: str) -> Source:
    """By location, else by short name, else by another spelling of the location."""
    if exact := await db.one(Source, _SOURCES + " AND location = %s", [storable(name)]):
        return exact
    name = clean(name).strip()
    refuse_password(name)
    sources = await list_sources(db)
    short = name.rstrip("/").casefold()
    found = (
        [source for source in sources if source.location == name]
        or [source for source in sources if short in _short_names(source)]
        or [source for source in sources if source.location == _normalised(name)]
    )
    if len(found) > 1:
        locations = ", ".join(source.location for source in found)
        raise UnknownSource(
            "{name} could be any of {locations}. Give the whole location.",
            name=name,
            locations=locations,
        )
    if not found:
        known = ", ".join(source.name for source in sources)
        hint = (
            mark("The sources are {names}.", names=known)
            if known
            else mark("None has been added yet.")
        )
        raise UnknownSource(joined(" ", [mark("No source is called {name}.", name=name), hint]))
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
        if source.channels is not None:
            await audiences.decide_again(transaction)
        return source


async def confirm_removal(db: Queries, name: str) -> Source:
    source = await find_source(db, name)
    if not await release_removal(db, source.id):
        raise VouchError("No removal from {name} is waiting to be confirmed.", name=source.name)
    return source
