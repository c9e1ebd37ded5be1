"""Documents and their passages in Postgres. A search sees a document's old text or its new."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, LiteralString

from psycopg.types.json import Jsonb

from infra.conversations import handoffs
from infra.conversations.turns import history
from infra.errors import VouchError
from infra.knowledge.indexing.passages import NewPassage
from infra.knowledge.store import erasures
from infra.knowledge.store.audiences import Channels, Rules
from infra.knowledge.store.references import moved_references
from infra.knowledge.store.state import lock_index, raise_version
from infra.postgres.database import Queries, Session
from infra.text.catalogue import from_json, to_json

_RECORDS: LiteralString = """
    SELECT key, name, digest, title, version, link, date, address, channels, problem, warning,
           author, authors, owner, checksum
    FROM knowledge_documents WHERE source_id = %s"""


class SourceRemoved(VouchError):
    """The source was removed while it was being synced."""


@dataclass(frozen=True)
class Record:
    """All that is stored of a document besides its passages."""

    key: str
    name: str
    digest: str = ""
    title: str = ""
    version: str | None = None
    link: str | None = None
    date: datetime.date | None = None
    address: str | None = None
    channels: Channels = None
    problem: str | None = None
    warning: str | None = None
    author: str | None = None
    owner: str | None = None
    checksum: str | None = None
    authors: dict[str, float] | None = None
    """Of a chat: who spoke in it and when, so that their words can be erased."""


@dataclass(frozen=True)
class Revision:
    record: Record
    passages: Sequence[NewPassage] | None = None
    """None leaves them as they are."""


async def records_of(db: Queries, source_id: int) -> dict[str, Record]:
    return {row["key"]: _record(row) for row in await db.all(dict, _RECORDS, [source_id])}


async def record_of(db: Queries, source_id: int, key: str) -> Record | None:
    row = await db.one(dict, _RECORDS + " AND key = %s", [source_id, key])
    return _record(row) if row else None


def _record(row: dict[str, Any]) -> Record:
    return Record(**row | {name: from_json(row[name]) for name in ("problem", "warning")})


async def forget_versions(db: Queries, source_id: int, keys: Sequence[str]) -> None:
    """Have these documents fetched again, whatever version their source reports."""
    await db.execute(
        "UPDATE knowledge_documents SET version = NULL WHERE source_id = %s AND key = ANY(%s)",
        [source_id, list(keys)],
    )


async def write(
    db: Queries, source_id: int, revisions: Sequence[Revision], removed: Sequence[str] = ()
) -> None:
    """Store the revisions, and delete the documents with the `removed` keys, in one transaction."""
    async with db.transaction() as transaction:
        await lock_index(transaction)
        rules = await Rules.load(transaction, source_id)
        if source_id not in rules.sources:
            raise SourceRemoved("The source was removed meanwhile.")
        for revision in revisions:
            record = revision.record
            audience = await rules.audience_of(
                source_id, record.key, record.address, record.channels
            )
            id = await _put_record(transaction, source_id, record, audience)
            if revision.passages is not None:
                await _put_passages(transaction, id, revision.passages)
            if record.authors:
                # An erasure may have come since the sync began.
                await erasures.purge(transaction, [id])
        if removed:
            ids = await transaction.values(
                "SELECT id FROM knowledge_documents WHERE source_id = %s AND key = ANY(%s)",
                [source_id, list(removed)],
            )
            query = "SELECT id FROM knowledge_passages WHERE document_id = ANY(%s::bigint[])"
            await _pass_on_doubts(transaction, await transaction.values(query, [ids]))
            await transaction.execute(
                "DELETE FROM knowledge_documents WHERE id = ANY(%s::bigint[])", [ids]
            )
        if removed or any(revision.passages is not None for revision in revisions):
            await raise_version(transaction)


async def _put_record(db: Queries, source_id: int, record: Record, audience: int) -> int:
    as_json = {
        name: Jsonb(to_json(value)) if (value := getattr(record, name)) else None
        for name in ("problem", "warning", "authors")
    }
    id: int = await db.value(
        """INSERT INTO knowledge_documents AS old
               (source_id, audience_id, key, name, digest, title, version,
                link, date, address, channels, problem, warning, author, authors, owner,
                checksum, changed_on)
           VALUES (%(source)s, %(audience)s, %(key)s, %(name)s, %(digest)s, %(title)s, %(version)s,
                   %(link)s, %(date)s, %(address)s, %(channels)s, %(problem)s, %(warning)s,
                   %(author)s, %(authors)s, %(owner)s, %(checksum)s,
                   (SELECT current_date FROM knowledge_sources
                    WHERE id = %(source)s AND synced_at IS NOT NULL))
           ON CONFLICT (source_id, key) DO UPDATE
           SET (audience_id, name, digest, title, version, link, date, address, channels, problem,
                warning, author, authors, owner, checksum, changed_on)
             = (%(audience)s, %(name)s, %(digest)s, %(title)s, %(version)s, %(link)s, %(date)s,
                %(address)s, %(channels)s, %(problem)s, %(warning)s, %(author)s, %(authors)s,
                %(owner)s, %(checksum)s,
                CASE WHEN old.checksum <> %(checksum)s THEN current_date ELSE old.changed_on END)
           RETURNING id""",
        vars(record) | as_json | {"source": source_id, "audience": audience},
    )
    return id


async def _put_passages(db: Session, id: int, new: Sequence[NewPassage]) -> None:
    """A passage whose text stays keeps its row, so an edit costs only what it changes."""
    old = defaultdict(list)
    for row in await db.all(
        dict,
        "SELECT id, digest, position, link FROM knowledge_passages WHERE document_id = %s",
        [id],
    ):
        old[row["digest"]].append(row)
    added, moved = [], []
    for position, passage in enumerate(new):
        if not old[passage.digest]:
            added.append((position, passage.digest, passage.place, passage.link, passage.text))
            continue
        row = old[passage.digest].pop(0)
        if (row["position"], row["link"]) != (position, passage.link):
            moved.append((row["id"], position, passage.link))
    # New text enters the log before the old leaves it, so a follower never holds neither.
    if added:
        await db.execute(
            """INSERT INTO knowledge_passages (document_id, position, digest, place, link, text)
               SELECT %s, *
               FROM unnest(%b::bigint[], %b::text[], %b::text[], %b::text[], %b::text[])""",
            [id, *map(list, zip(*added, strict=True))],
        )
    if moved:
        await db.execute(
            """UPDATE knowledge_passages p SET position = new.position, link = new.link
               FROM unnest(%b::bigint[], %b::bigint[], %b::text[]) AS new (id, position, link)
               WHERE p.id = new.id""",
            [*map(list, zip(*moved, strict=True))],
        )
    if gone := [row["id"] for rows in old.values() for row in rows]:
        await _pass_on_doubts(db, gone)
        await db.execute("DELETE FROM knowledge_passages WHERE id = ANY(%s::bigint[])", [gone])


async def _pass_on_doubts(tx: Session, going: list[int]) -> None:
    """Under a new title or file name a passage gets a new row, and is as wrong as it was."""
    for each in await tx.all(
        dict,
        """SELECT p.id, twin.id AS twin_id, d.id AS document_id, same.id AS twin_document_id
           FROM knowledge_passages p
           JOIN knowledge_documents d ON d.id = p.document_id
           JOIN knowledge_documents same ON (same.source_id, same.audience_id, same.checksum)
                                          = (d.source_id, d.audience_id, d.checksum)
           JOIN knowledge_passages twin ON (twin.document_id, twin.place, twin.text)
                                         = (same.id, p.place, p.text)
           WHERE p.id = ANY(%(going)s::bigint[]) AND twin.id <> ALL(%(going)s::bigint[])
             AND p.id IN (SELECT passage_id FROM corrections
                          UNION SELECT passage_id FROM handoffs WHERE state = 'open')""",
        {"going": going},
    ):
        await tx.execute(
            """INSERT INTO corrections (passage_id, text, author_id, author_name, written_at)
               SELECT %(twin_id)s, text, author_id, author_name, written_at
               FROM corrections WHERE passage_id = %(id)s ON CONFLICT DO NOTHING""",
            each,
        )
        await history.cite_instead(tx, each["id"], each["twin_id"])
        renamed = moved_references(each["document_id"], each["twin_document_id"])
        await handoffs.move_disputes(tx, each["id"], each["twin_id"], renamed)
