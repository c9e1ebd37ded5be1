"""A search's two questions to Postgres: what it may look at, and the proposed passages."""

from collections.abc import Sequence
from dataclasses import dataclass

from infra.knowledge.embedding.encoding import Views
from infra.knowledge.indexing.stored_vectors import EmbedderState
from infra.knowledge.types import Passage, Scope
from infra.postgres.database import Queries

# How many of the latest changes a search looks at itself, while a derived index is behind.
_RECENT = 16
_SUCCESSORS = 64


@dataclass(frozen=True)
class Reach(EmbedderState):
    """What a conversation may search, and how far an embedder's collections have come."""

    audiences: Sequence[int] = ()
    embedder: str | None = None
    """The index's own, which differs while the index moves to another."""


@dataclass(frozen=True)
class Fetched:
    digest: str
    passage: Passage
    views: Views | None
    """None until the passage is embedded."""


async def reach_of(db: Queries, scope: Scope, embedder: str) -> Reach:
    [reach] = await db.all(
        Reach,
        """SELECT i.embedder, e.dimensions, coalesce(e.position, 0) AS position,
                  coalesce(e.filled, false) AS filled,
                  ARRAY(SELECT id FROM knowledge_audiences a
                        WHERE (channels IS NULL OR %s = ANY(channels))
                          AND (SELECT min(id) FROM knowledge_documents
                               WHERE audience_id = a.id AND problem IS NULL) IS NOT NULL
                        ) AS audiences
           FROM knowledge_index i LEFT JOIN knowledge_embedders e ON e.name = %s""",
        [scope.channel, embedder],
    )
    return reach


async def fetch(
    db: Queries, scope: Scope, reach: Reach, embedder: str, digests: list[str], position: int
) -> list[Fetched]:
    """Those of the proposed texts that the scope may see now, whatever the derived indexes say.

    The indexes have followed the log up to `position`. To their proposals come the latest changes
    after it, and the new text of each document whose old text they proposed.
    """
    async with db.session() as session:
        cursor = await session.connection.execute(
            """WITH wanted AS (
                   SELECT unnest(%(digests)b::text[]) AS digest
                   UNION (SELECT digest FROM (SELECT * FROM knowledge_log
                                              WHERE position > %(position)s
                                              ORDER BY position DESC LIMIT 1000) latest
                          WHERE present AND audience_id = ANY(%(audiences)s::int[])
                          ORDER BY position DESC LIMIT %(recent)s)
                   UNION (SELECT p.digest FROM knowledge_passages p
                          WHERE document_id = ANY(ARRAY(
                                    SELECT document_id FROM knowledge_log
                                    WHERE digest = ANY(%(digests)b::text[]) AND NOT present))
                            AND (SELECT position FROM knowledge_log log
                                 WHERE log.digest = p.digest AND log.audience_id = p.audience_id
                                 ) > %(position)s
                          LIMIT %(successors)s))
               SELECT p.*, v.vectors, v.token_counts, v.token_signs
               FROM wanted, LATERAL (
                   SELECT p.digest, p.id::text, d.name AS source, d.title, p.place, p.link, p.text,
                          p.position, p.document_id, d.date, d.authors IS NOT NULL AS is_chat
                   FROM knowledge_passages p
                   JOIN visible_documents(%(members)s, %(channel)s) d ON d.id = p.document_id
                   WHERE p.digest = wanted.digest
                   ORDER BY d.date DESC NULLS LAST, d.name LIMIT 1) p
               LEFT JOIN LATERAL (SELECT * FROM knowledge_vectors
                                  WHERE digest = p.digest AND embedder = %(embedder)s LIMIT 1
                                  ) v ON true
               ORDER BY p.document_id, p.position""",
            {
                "digests": digests,
                "position": position,
                "audiences": list(reach.audiences),
                "recent": _RECENT,
                "successors": _SUCCESSORS,
                "members": scope.members,
                "channel": scope.channel,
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
