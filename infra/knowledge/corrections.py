"""What people have found of passages: disputes, corrections and conflicts.

Each lasts until its passage changes. Nothing here checks an audience, which is the caller's part.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from infra.knowledge.indexing.masking import masked_text
from infra.postgres.database import Queries
from infra.text import clean

MOST_LISTED = 500


@dataclass(frozen=True)
class Standing:
    """A passage, and what is known of its truth."""

    id: int
    document_id: int
    title: str
    place: str
    link: str | None
    text: str
    owner: str | None
    """An email address."""
    saved_by: str | None
    """Of a saved answer, the id of its author."""
    is_disputed: bool
    correction: str | None
    corrector_id: str | None
    corrector_name: str | None
    corrected_at: datetime | None


async def standings(db: Queries, passage_ids: Collection[int]) -> dict[int, Standing]:
    """By id, without those that have changed or are gone."""
    if not passage_ids:
        return {}
    found = await db.all(
        Standing,
        """SELECT p.id, p.document_id, coalesce(nullif(d.title, ''), d.name) AS title, p.place,
                  p.link, p.text, d.owner, saved.author_id AS saved_by,
                  EXISTS (SELECT FROM handoffs WHERE passage_id = p.id AND state = 'open')
                      AS is_disputed,
                  c.text AS correction, c.author_id AS corrector_id,
                  c.author_name AS corrector_name, c.written_at AS corrected_at
           FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
           LEFT JOIN saved_answers saved ON saved.id = d.source_id
           LEFT JOIN corrections c ON c.passage_id = p.id
           WHERE p.id = ANY(%s::bigint[]) ORDER BY p.document_id, p.position""",
        [[*passage_ids]],
    )
    return {each.id: each for each in found}


async def standing(db: Queries, passage_id: int) -> Standing | None:
    return (await standings(db, [passage_id])).get(passage_id)


async def passages_of_source(db: Queries, source_id: int) -> list[int]:
    return await db.values(
        """SELECT p.id FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
           WHERE d.source_id = %s ORDER BY p.position""",
        [source_id],
    )


async def correct(
    db: Queries, passage_id: int, text: str, *, author_id: str, author_name: str
) -> Standing | None:
    """It replaces any earlier correction. None if the passage has changed."""
    await db.execute(
        """INSERT INTO corrections (passage_id, text, author_id, author_name)
           SELECT id, %s, %s, %s FROM knowledge_passages WHERE id = %s FOR KEY SHARE
           ON CONFLICT (passage_id) DO UPDATE SET (text, author_id, author_name, written_at)
               = (excluded.text, excluded.author_id, excluded.author_name, now())""",
        [masked_text(clean(text)), author_id, author_name, passage_id],
    )
    return await standing(db, passage_id)


async def remove(db: Queries, passage_id: int) -> bool:
    return bool(await db.execute("DELETE FROM corrections WHERE passage_id = %s", [passage_id]))


async def corrected(db: Queries) -> list[Standing]:
    query = "SELECT passage_id FROM corrections ORDER BY written_at DESC LIMIT %s"
    return [*(await standings(db, await db.values(query, [MOST_LISTED]))).values()]


async def has_corrected(db: Queries, user: str) -> bool:
    return bool(await db.value("SELECT 1 FROM corrections WHERE author_id = %s LIMIT 1", [user]))


async def note_conflict(db: Queries, pair: Sequence[int]) -> None:
    """One that was dismissed stays so."""
    await db.execute(
        """INSERT INTO conflicts (first, second)
           SELECT min(id), max(id)
           FROM (SELECT * FROM knowledge_passages WHERE id = ANY(%s::bigint[]) FOR KEY SHARE) p
           HAVING count(DISTINCT document_id) = 2
           ON CONFLICT (first, second) DO UPDATE SET met_at = now()""",
        [[*pair]],
    )


async def conflicts(db: Queries) -> list[list[Standing]]:
    """The pairs of which neither has been corrected, the last met first."""
    pairs = await db.values(
        """SELECT ARRAY[first, second] FROM conflicts
           WHERE NOT is_dismissed
             AND NOT EXISTS (SELECT FROM corrections WHERE passage_id IN (first, second))
           ORDER BY met_at DESC LIMIT %s""",
        [MOST_LISTED],
    )
    found = await standings(db, [id for pair in pairs for id in pair])
    return [[found[id] for id in pair] for pair in pairs if found.keys() >= {*pair}]


async def dismiss_conflict(db: Queries, pair: Sequence[int]) -> None:
    query = "UPDATE conflicts SET is_dismissed = true WHERE first = %s AND second = %s"
    await db.execute(query, sorted(pair))
