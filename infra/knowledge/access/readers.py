"""Each mirrored item's readers. Equal sets are stored once, and so are equal lists of them."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping

from psycopg.types.json import Jsonb

from infra.knowledge.sources.rights import ReaderSets
from infra.knowledge.store import audiences
from infra.knowledge.store.state import lock_index, raise_version
from infra.postgres.database import Queries
from infra.text import storable


async def store(transaction: Queries, source_id: int, readers: Mapping[str, ReaderSets]) -> None:
    """Replace all of a source's. Its documents move with them, and none is read or embedded."""
    await lock_index(transaction)
    ids = await _audiences(transaction, {sets for sets in readers.values() if sets and all(sets)})
    new = {storable(item): ids[sets] for item, sets in readers.items() if sets in ids}
    rows = await transaction.all(
        dict, "SELECT item, audience_id FROM knowledge_items WHERE source_id = %s", [source_id]
    )
    old = {row["item"]: row["audience_id"] for row in rows}
    if new == old:
        return
    await transaction.execute(
        "DELETE FROM knowledge_items WHERE source_id = %s AND item IN (SELECT unnest(%b::text[]))",
        [source_id, [item for item, _ in old.items() - new.items()]],
    )
    added = dict(new.items() - old.items())
    await transaction.execute(
        "INSERT INTO knowledge_items SELECT %s, * FROM unnest(%b::text[], %b::int[])",
        [source_id, [*added], [*added.values()]],
    )
    await audiences.decide_again(transaction, source_id)
    await raise_version(transaction)


async def forget_unused(db: Queries) -> None:
    """Rights name people, so none is kept that no mirror needs."""
    async with db.transaction() as transaction:
        await lock_index(transaction)
        await transaction.execute(
            """DELETE FROM knowledge_audiences a WHERE rarest_set IS NOT NULL
               AND NOT EXISTS (SELECT FROM knowledge_items WHERE audience_id = a.id)
               AND NOT EXISTS (SELECT FROM knowledge_documents WHERE audience_id = a.id)"""
        )
        await transaction.execute(
            """DELETE FROM knowledge_reader_sets s WHERE NOT EXISTS (
                   SELECT FROM knowledge_audiences, unnest(reader_sets) used WHERE used = s.id)"""
        )
        await transaction.execute(
            """WITH unmirrored AS (SELECT NOT EXISTS (SELECT FROM knowledge_sources WHERE mirror)),
                    people AS (DELETE FROM knowledge_people WHERE (TABLE unmirrored)),
                    listing AS (UPDATE knowledge_index SET people_listed_at = NULL
                                WHERE people_listed_at IS NOT NULL AND (TABLE unmirrored))
               DELETE FROM knowledge_groups
               WHERE (TABLE unmirrored) OR synced_at < now() - interval '2 days'"""
        )


async def _audiences(db: Queries, lists: Collection[ReaderSets]) -> dict[ReaderSets, int]:
    uses = Counter(one for sets in lists for one in sets)
    set_ids = await _sets(db, uses)
    keys = {sets: tuple(sorted(set_ids[one] for one in sets)) for sets in lists}
    rows = [
        {"sets": key, "rarest": set_ids[min(s, key=uses.__getitem__)]} for s, key in keys.items()
    ]
    found = await db.all(
        dict,
        """WITH given AS (SELECT * FROM jsonb_to_recordset(%s) AS given (sets int[], rarest int)),
                known AS (SELECT id, sets FROM given
                          JOIN knowledge_audiences ON reader_sets = sets),
                added AS (INSERT INTO knowledge_audiences (reader_sets, rarest_set)
                          SELECT * FROM given WHERE sets NOT IN (SELECT sets FROM known)
                          RETURNING id, reader_sets)
           TABLE known UNION ALL TABLE added""",
        [Jsonb(rows)],
    )
    ids = {tuple(row["sets"]): row["id"] for row in found}
    return {sets: ids[key] for sets, key in keys.items()}


async def _sets(db: Queries, sets: Collection[frozenset[str]]) -> dict[frozenset[str], int]:
    by_digest = {hashlib.sha256(repr(sorted(one)).encode()).hexdigest(): one for one in sets}
    found = await db.all(
        dict,
        """SELECT digest, id FROM knowledge_reader_sets
           JOIN unnest(%b::text[]) digest USING (digest)""",
        [[*by_digest]],
    )
    if missing := by_digest.keys() - {row["digest"] for row in found}:
        found += await db.all(
            dict,
            """INSERT INTO knowledge_reader_sets (digest, principals)
               SELECT * FROM jsonb_to_recordset(%s) AS given (digest text, principals text[])
               RETURNING digest, id""",
            [Jsonb([{"digest": each, "principals": sorted(by_digest[each])} for each in missing])],
        )
    return {by_digest[row["digest"]]: row["id"] for row in found}
