"""The vectors of the questions that are knowledge gaps. Each is erased with its thread."""

from collections.abc import Mapping, Sequence

from infra.postgres.database import Queries


async def load(db: Queries, embedder: str, turn_ids: Sequence[str]) -> dict[str, bytes]:
    query = "SELECT turn_id, vector FROM gap_vectors WHERE embedder = %s AND turn_id = ANY(%s)"
    rows = await db.all(dict, query, [embedder, [*turn_ids]])
    return {row["turn_id"]: row["vector"] for row in rows}


async def store(db: Queries, embedder: str, by_turn: Mapping[str, bytes]) -> None:
    await db.execute(
        """INSERT INTO gap_vectors (turn_id, embedder, vector)
           SELECT id, %s, vector FROM unnest(%s::text[], %s::bytea[]) AS new (id, vector)
           JOIN inbox USING (id) ORDER BY id FOR KEY SHARE OF inbox
           ON CONFLICT (turn_id) DO UPDATE
               SET embedder = excluded.embedder, vector = excluded.vector""",
        [embedder, [*by_turn], [*by_turn.values()]],
    )
