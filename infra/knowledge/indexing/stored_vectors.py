"""The vectors in Postgres: computed once for each text, and copied from there to Chroma."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import LiteralString, NamedTuple

from infra.knowledge.embedding.embedders import Embedder, EmbedderUnavailable
from infra.knowledge.embedding.encoding import Encoding, Vectors, Views, pooled
from infra.knowledge.indexing.passages import views_of
from infra.postgres.database import Queries
from infra.text import language_of

# SQL for the half floats of a passage as a whole, from its row in knowledge_vectors.
WHOLE_VECTOR: LiteralString = "substr(vectors, 1, length(vectors) / cardinality(token_counts))"

_EMBED_BATCH = 64


class Content(NamedTuple):
    """All of a passage that is embedded."""

    title: str
    place: str
    text: str


def require_length(embedder: str, expected: int | None, *lengths: int) -> None:
    """Refuse vectors that cannot be compared with the stored ones."""
    if expected and (wrong := {*lengths} - {expected}):
        raise EmbedderUnavailable(
            "The embedding model {model} gave {count} numbers for a text, where the "
            "index has {expected}. If another model now goes by that name, run `vouch "
            "index --embed-again`.",
            model=embedder,
            count=wrong.pop(),
            expected=expected,
        )


async def encode_passages(
    embedder: Embedder, passages: Sequence[Content], *, bulk: bool = False
) -> list[Views]:
    def plan(passage: Content) -> tuple[list[str], bool]:
        whole, *windows = views_of(*passage)
        # Windows that the embedder cannot read would cost the most and find nothing.
        readable = [text for text in windows if language_of(text) in embedder.languages]
        pools = embedder.pools_windows and bool(windows) and readable == windows
        return (windows if pools else [whole, *readable]), pools

    def pack(encodings: list[Encoding]) -> list[Views]:
        remaining = iter(encodings)
        groups = ((list(islice(remaining, len(texts))), pools) for texts, pools in plans)
        return [Views.of([pooled(group), *group] if pools else group) for group, pools in groups]

    plans = await asyncio.to_thread(lambda: [plan(passage) for passage in passages])
    encode = embedder.encode_bulk if bulk else embedder.encode
    encodings = await encode([text for texts, _ in plans for text in texts])
    require_length(embedder.name, len(encodings[0].vector), *(len(e.vector) for e in encodings))
    return await asyncio.to_thread(pack, encodings)


async def embed_new(
    db: Queries,
    embedder: Embedder,
    passages: dict[str, Content],
    before_batch: Callable[[int, int], Awaitable[None]],
) -> int:
    """Store vectors for those of the digests that lack them, and count those.

    `before_batch` is told how many are done, and of how many.
    """
    missing = await db.values(
        """SELECT digest FROM unnest(%b::text[]) AS wanted (digest)
           WHERE (SELECT true FROM knowledge_vectors v
                  WHERE v.digest = wanted.digest AND embedder = %s) IS NULL""",
        [list(passages), embedder.name],
    )
    for start in range(0, len(missing), _EMBED_BATCH):
        await before_batch(start, len(missing))
        # In one order, so that two syncs of the same texts cannot deadlock.
        digests = sorted(missing[start : start + _EMBED_BATCH])
        views = await encode_passages(embedder, [passages[each] for each in digests], bulk=True)
        await _store(db, embedder.name, dict(zip(digests, views, strict=True)))
    return len(missing)


async def _store(db: Queries, embedder: str, views: dict[str, Views]) -> None:
    dimensions = next(iter(views.values())).dimensions
    expected = await db.value(
        """INSERT INTO knowledge_embedders AS e (name, dimensions) VALUES (%s, %s)
           ON CONFLICT (name) DO UPDATE SET dimensions = coalesce(e.dimensions, excluded.dimensions)
           RETURNING dimensions""",
        [embedder, dimensions],
    )
    require_length(embedder, expected, dimensions)
    async with db.transaction() as session, session.connection.cursor() as cursor:
        await cursor.executemany(
            """INSERT INTO knowledge_vectors (digest, embedder, vectors, token_counts, token_signs)
               VALUES (%s, %s, %b, %s, %b) ON CONFLICT DO NOTHING""",
            [
                (digest, embedder, each.vectors, each.token_counts, each.token_signs)
                for digest, each in views.items()
            ],
        )


async def whole_vectors(db: Queries, embedder: str, digests: list[str]) -> dict[str, Vectors]:
    """Of each passage as a whole, which is the one vector that Chroma indexes."""
    rows = await db.all(
        dict,
        f"""SELECT digest, {WHOLE_VECTOR} AS first
           FROM knowledge_vectors WHERE embedder = %s AND digest = ANY(%b)""",
        [embedder, digests],
    )
    return {row["digest"]: Views(row["first"], [0], b"").matrix()[0] for row in rows}


async def delete_unused(db: Queries, digests: list[str]) -> None:
    await db.execute(
        """DELETE FROM knowledge_vectors v WHERE digest = ANY(%b)
           AND NOT EXISTS (SELECT FROM knowledge_passages p WHERE p.digest = v.digest)""",
        [digests],
    )


async def lacks_vectors(db: Queries, embedder: str) -> bool:
    """Whether the documents were indexed by another embedder and not yet by this one."""
    return bool(
        await db.value(
            """SELECT EXISTS (
                   SELECT FROM knowledge_passages p
                   WHERE NOT EXISTS (SELECT FROM knowledge_vectors v
                                     WHERE v.digest = p.digest AND v.embedder = %(embedder)s))
               FROM knowledge_index WHERE embedder <> %(embedder)s""",
            {"embedder": embedder},
        )
    )


async def take_over(db: Queries, embedder: str) -> None:
    """Make this the index's embedder. The one before keeps its vectors, for a way back."""
    async with db.transaction() as transaction:
        previous = await transaction.value("SELECT embedder FROM knowledge_index FOR UPDATE")
        if previous == embedder:
            return
        await transaction.execute(
            "UPDATE knowledge_index SET embedder = %s, version = version + 1", [embedder]
        )
        await transaction.execute(
            "DELETE FROM knowledge_collections WHERE embedder <> %s", [embedder]
        )
        for name in await transaction.values(
            "SELECT name FROM knowledge_embedders WHERE name NOT IN (%s, %s)", [embedder, previous]
        ):
            await delete_all(transaction, name)


async def delete_all(db: Queries, embedder: str) -> None:
    async with db.transaction() as transaction:
        await transaction.execute("DELETE FROM knowledge_vectors WHERE embedder = %s", [embedder])
        await transaction.execute("DELETE FROM knowledge_embedders WHERE name = %s", [embedder])
