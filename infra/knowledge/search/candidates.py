"""A search's questions to Postgres: what it may look at, and the proposed passages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import LiteralString

from infra.knowledge.embedding.encoding import Views
from infra.knowledge.types import Passage, Scope
from infra.postgres.database import Queries

# How many of the latest changes a search looks at itself, while a derived index is behind.
RECENT = 16
_SUCCESSORS = 64
_VISIBLE: LiteralString = """knowledge_passages p
    JOIN visible_documents(%(members)s, %(channel)s, %(person)s) d ON d.id = p.document_id"""


@dataclass(frozen=True)
class Reach:
    """What a conversation may search at this moment, and with which of an embedder's vectors."""

    scope: Scope
    audiences: Sequence[int]
    sizes: Sequence[int]
    """Each audience's number of passages."""
    versions: Sequence[int]
    withheld: Sequence[int]
    """The ids of the sources that nobody may see just now."""
    passages: int
    """In the whole index."""
    embedder: str | None
    """The index's own, which differs while the index moves to another."""
    dimensions: int | None
    collection: str | None
    position: int
    """How far the collection has followed the log."""
    filled: bool


@dataclass(frozen=True)
class Fetched:
    digest: str
    passage: Passage
    views: Views | None
    """None until the passage is embedded."""


async def reach_of(db: Queries, scope: Scope, embedder: str) -> Reach:
    [row] = await db.all(
        dict,
        """SELECT a.*, ARRAY(SELECT id FROM withheld_sources) AS withheld, i.passages, i.embedder,
                  e.dimensions, c.label AS collection, coalesce(c.position, 0) AS position,
                  coalesce(c.filled, false) AS filled
           FROM (SELECT coalesce(array_agg(id), '{}') AS audiences,
                        coalesce(array_agg(passages), '{}') AS sizes,
                        coalesce(array_agg(version), '{}') AS versions
                 FROM visible_audiences(%(members)s, %(channel)s, %(person)s)
                 WHERE passages > 0) a,
           knowledge_index i
           LEFT JOIN knowledge_embedders e ON e.name = %(embedder)s
           LEFT JOIN (SELECT * FROM knowledge_collections WHERE embedder = %(embedder)s
                      ORDER BY begun_at LIMIT 1) c ON true""",
        {**scope.model_dump(), "embedder": embedder},
    )
    return Reach(scope, **row)


async def first_visible(db: Queries, scope: Scope, digests: list[str], count: int) -> list[str]:
    return await db.values(
        f"""SELECT digest FROM unnest(%(digests)b::text[]) WITH ORDINALITY AS given (digest, rank)
            WHERE (SELECT true FROM {_VISIBLE} WHERE p.digest = given.digest LIMIT 1)
            ORDER BY rank LIMIT %(count)s""",
        {**scope.model_dump(), "digests": digests, "count": count},
    )


async def fetch(
    db: Queries, scope: Scope, embedder: str, digests: list[str], position: int
) -> list[Fetched]:
    """Those of the proposed texts that the scope may see now, whatever the derived indexes say.

    The indexes have followed the log up to `position`. To their proposals come the latest changes
    after it, and the new text of each document whose old text they proposed.
    """
    async with db.session() as session:
        cursor = await session.connection.execute(
            f"""WITH wanted AS (
                   SELECT unnest(%(digests)b::text[]) AS digest
                   UNION (SELECT digest FROM (SELECT * FROM knowledge_log
                                              WHERE position > %(position)s
                                              ORDER BY position DESC LIMIT 1000) latest
                          WHERE present
                            AND (SELECT true FROM {_VISIBLE} WHERE p.digest = latest.digest LIMIT 1)
                          ORDER BY position DESC LIMIT %(recent)s)
                   UNION (SELECT p.digest FROM knowledge_passages p
                          WHERE document_id = ANY(ARRAY(
                                    SELECT document_id FROM knowledge_log
                                    WHERE digest = ANY(%(digests)b::text[]) AND NOT present))
                            AND (SELECT position FROM knowledge_log log
                                 WHERE log.digest = p.digest) > %(position)s
                          LIMIT %(successors)s))
               SELECT p.*, v.vectors, v.token_counts, v.token_signs
               FROM wanted, LATERAL (
                   SELECT p.digest, p.id::text, d.name AS source, d.title, p.place, p.link, p.text,
                          p.position, p.document_id, d.date, d.authors IS NOT NULL AS is_chat,
                          d.source_id = ANY(%(preferred)s::bigint[]) AS is_preferred
                   FROM {_VISIBLE}
                   WHERE p.digest = wanted.digest
                   ORDER BY is_preferred DESC, d.date DESC NULLS LAST, d.name LIMIT 1) p
               LEFT JOIN LATERAL (SELECT * FROM knowledge_vectors
                                  WHERE digest = p.digest AND embedder = %(embedder)s LIMIT 1
                                  ) v ON true
               ORDER BY p.document_id, p.position""",
            {
                **scope.model_dump(),
                "preferred": [*scope.preferred],
                "digests": digests,
                "position": position,
                "recent": RECENT,
                "successors": _SUCCESSORS,
                "embedder": embedder,
            },
            binary=True,
        )
        rows = await cursor.fetchall()
    return [
        Fetched(
            row["digest"],
            Passage(**row, score=0),
            row["vectors"] and Views(row["vectors"], row["token_counts"], row["token_signs"]),
        )
        for row in rows
    ]
