"""Who may see each document: its own source's audience, narrowed by every source that holds it.

A mirror's documents have their own readers, whatever holds them. To the others it is a source with
no channels, so that their copies are for nobody.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import unquote

from infra.postgres.database import Queries

Channels = list[str] | None
"""None means all members."""

_EVERYONE = 0


def place_of(address: str) -> str:
    """One spelling for a path or URL, which begins with that of whatever holds it.

    Spellings that a server or a disk may take for one are one here, which only ever narrows.
    """
    address, is_web = re.subn("^https?://", "", address)
    if is_web:
        address = re.sub(r"/index\.html?$", "", unquote(address)).replace("?", "/?")
    return unicodedata.normalize("NFC", address).casefold().rstrip("/") + "/"


@dataclass(frozen=True)
class Holder:
    """A source, as far as audiences go."""

    id: int
    location: str | None
    extents: list[str]
    channels: Channels
    mirror: bool = False

    @cached_property
    def places(self) -> tuple[str, ...]:
        return tuple(map(place_of, filter(None, [self.location, *self.extents])))

    def holds(self, address: str) -> bool:
        return place_of(address).startswith(self.places)

    def encloses(self, inner: "Holder") -> bool:
        """By the name that was given for the inner one, so that no link or redirect opens it.

        A service's address does not show where a page hangs, so for a mirror its extents count.
        """
        places = inner.places if self.mirror else [place_of(inner.location or "")]
        return any(each.startswith(self.places) and each not in self.places for each in places)


class Rules:
    """The sources as they are in one transaction, which must hold the index's lock."""

    def __init__(self, db: Queries, holders: list[Holder]) -> None:
        self._db = db
        self.sources = {holder.id: holder for holder in holders}
        self._restricted = [h for h in holders if h.channels is not None and h.location]
        self._ids: dict[tuple[str, ...], int] = {}

    @classmethod
    async def load(cls, db: Queries, source_id: int | None = None) -> Self:
        """Enough to decide for the documents of one source, or of all."""
        holders = await db.all(
            Holder,
            """SELECT id, location, extents, channels, mirror FROM knowledge_sources
               WHERE id = coalesce(%s, id) OR (channels IS NOT NULL AND location IS NOT NULL)""",
            [source_id],
        )
        return cls(db, holders)

    def opened_by(self, source_id: int) -> list[Holder]:
        """The restricted sources of which this one shows a part to others."""
        inner = self.sources[source_id]
        return [
            outer
            for outer in self._restricted
            if outer.encloses(inner)
            and (inner.channels is None or not {*inner.channels} <= {*(outer.channels or ())})
        ]

    def channels_of(self, source_id: int, address: str | None, own: Channels) -> Channels:
        """Sorted. A source that was named inside another decides for its own part."""
        source = self.sources[source_id]
        lists = [own, source.channels] + [
            other.channels
            for other in self._restricted
            if address and other.holds(address) and not other.encloses(source)
        ]
        restrictions = [set(channels) for channels in lists if channels is not None]
        return sorted(set.intersection(*restrictions)) if restrictions else None

    async def audience_of(
        self, source_id: int, key: str, address: str | None, own: Channels
    ) -> int:
        """The id of the document's audience."""
        if self.sources[source_id].mirror:
            return int(await self._db.value("SELECT mirrored_audience(%s, %s)", [source_id, key]))
        if (channels := self.channels_of(source_id, address, own)) is None:
            return _EVERYONE
        if (listed := tuple(channels)) not in self._ids:
            self._ids[listed] = await self._db.value(
                "SELECT id FROM knowledge_audiences WHERE channels = %s", [channels]
            ) or await self._db.value(
                "INSERT INTO knowledge_audiences (channels) VALUES (%s) RETURNING id", [channels]
            )
        return self._ids[listed]


async def opened_without(db: Queries, source_id: int) -> dict[str, int]:
    """How many documents of each other source more people would see, were this one removed."""
    now = await Rules.load(db)
    then = Rules(db, [each for each in now.sources.values() if each.id != source_id])
    closed = await db.all(
        dict,
        """SELECT source_id, address, channels AS own FROM knowledge_documents
           WHERE source_id = ANY(%s::bigint[]) AND audience_id <> %s AND problem IS NULL""",
        [list(then.sources), _EVERYONE],
    )
    return Counter(
        now.sources[row["source_id"]].location or ""
        for row in closed
        if then.channels_of(**row) != now.channels_of(**row)
    )


async def decide_again(transaction: Queries, source_id: int | None = None) -> None:
    """Give the documents of one source, or of all, the audience that the sources now give them."""
    rules = await Rules.load(transaction, source_id)
    mirrors = [each.id for each in rules.sources.values() if each.mirror]
    await transaction.execute(
        """UPDATE knowledge_documents SET audience_id = mirrored_audience(source_id, key)
           WHERE source_id = coalesce(%s, source_id) AND source_id = ANY(%s::bigint[])
             AND audience_id <> mirrored_audience(source_id, key)""",
        [source_id, mirrors],
    )
    documents = await transaction.all(
        dict,
        """SELECT id, source_id, key, address, channels, audience_id FROM knowledge_documents
           WHERE source_id = coalesce(%s, source_id) AND source_id <> ALL(%s::bigint[])""",
        [source_id, mirrors],
    )
    moves = defaultdict(list)
    for row in documents:
        audience = await rules.audience_of(
            row["source_id"], row["key"], row["address"], row["channels"]
        )
        if audience != row["audience_id"]:
            moves[audience].append(row["id"])
    for audience, ids in moves.items():
        await transaction.execute(
            "UPDATE knowledge_documents SET audience_id = %s WHERE id = ANY(%s::bigint[])",
            [audience, ids],
        )
