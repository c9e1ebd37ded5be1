"""The vectors in Postgres: computed once for each passage, and copied from there to Chroma."""

import asyncio
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import islice

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, Views
from infra.knowledge.indexing.passages import views_of
from infra.knowledge.indexing.report import OnProgress, Progress, unwatched
from infra.knowledge.indexing.vector_index import PassageKey, VectorIndex
from infra.postgres.database import Queries
from infra.text import language_of

_EMBED_BATCH = 32
_COPY_BATCH = 100


@dataclass(frozen=True)
class _Unembedded:
    digest: str
    title: str
    place: str
    text: str


@dataclass(frozen=True)
class _Counted:
    source_id: int
    digest: str
    count: int


@dataclass(frozen=True)
class _Stored(Views):
    digest: str


async def embed_missing(
    db: Queries, embedder: Embedder, *, staged: bool, progress: OnProgress = unwatched
) -> int:
    """Embed the live passages that lack vectors, the staged ones too if asked, and count them."""
    ids = await db.values(
        """SELECT min(p.id) AS id
           FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
           WHERE (d.live OR %s) AND NOT EXISTS (
               SELECT FROM knowledge_vectors v WHERE v.digest = p.digest AND v.embedder = %s)
           GROUP BY p.digest ORDER BY id""",
        [staged, embedder.name],
    )
    encode = embedder.encode_bulk if staged else embedder.encode
    for start in range(0, len(ids), _EMBED_BATCH):
        await progress(Progress(stage="embedding", done=start, total=len(ids)))
        passages = await db.all(
            _Unembedded,
            """SELECT p.digest, title, place, text
               FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
               WHERE p.id = ANY(%s::bigint[]) ORDER BY p.digest""",
            [ids[start : start + _EMBED_BATCH]],
        )
        texts = await asyncio.to_thread(_texts, passages, embedder)
        encodings = await encode([text for group in texts for text in group])
        packed = await asyncio.to_thread(_packed, texts, encodings)
        async with db.session() as session, session.connection.cursor() as cursor:
            await cursor.executemany(
                """INSERT INTO knowledge_vectors
                       (digest, embedder, vectors, token_counts, token_signs)
                   VALUES (%s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
                [
                    (passage.digest, embedder.name, *astuple(views))
                    for passage, views in zip(passages, packed, strict=True)
                ],
            )
    return len(ids)


def _texts(passages: Sequence[_Unembedded], embedder: Embedder) -> list[list[str]]:
    """Windows that the embedder cannot read would cost the most and find nothing."""
    views = (views_of(passage.title, passage.place, passage.text) for passage in passages)
    return [
        [whole, *(text for text in windows if language_of(text) in embedder.languages)]
        for whole, *windows in views
    ]


def _packed(texts: list[list[str]], encodings: list[Encoding]) -> list[Views]:
    remaining = iter(encodings)
    return [Views.of(list(islice(remaining, len(group)))) for group in texts]


async def lacks_vectors(db: Queries, embedder: str) -> bool:
    """Whether the documents were indexed by another embedder and not yet by this one."""
    return bool(
        await db.value(
            """SELECT EXISTS (
                   SELECT FROM knowledge_passages p
                   JOIN knowledge_documents d ON d.id = p.document_id AND d.live
                   JOIN knowledge_sources s ON s.id = d.source_id AND s.location IS NOT NULL
                   WHERE NOT EXISTS (SELECT FROM knowledge_vectors v
                                     WHERE v.digest = p.digest AND v.embedder = %(embedder)s))
               FROM knowledge_index WHERE embedder IS DISTINCT FROM %(embedder)s""",
            {"embedder": embedder},
        )
    )


async def vector_counts(db: Queries, embedder: str) -> dict[PassageKey, int]:
    """How many vectors Chroma should hold for each passage, live or staged."""
    rows = await db.all(
        _Counted,
        """SELECT DISTINCT d.source_id, p.digest, cardinality(v.token_counts) AS count
           FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id
           JOIN knowledge_vectors v ON v.digest = p.digest AND v.embedder = %s""",
        [embedder],
    )
    return {PassageKey(row.source_id, row.digest): row.count for row in rows}


async def copy_to_chroma(
    db: Queries,
    index: VectorIndex,
    embedder: str,
    wanted: dict[PassageKey, int],
    progress: OnProgress = unwatched,
) -> None:
    """Add whatever Chroma lacks. Any number of processes may do this at once."""
    held = await index.ids()
    keys = await asyncio.to_thread(
        lambda: [key for key, count in wanted.items() if not held.issuperset(key.ids(count))]
    )
    for start in range(0, len(keys), _COPY_BATCH):
        await progress(Progress(stage="storing", done=start, total=len(keys)))
        batch = keys[start : start + _COPY_BATCH]
        rows = await db.all(
            _Stored,
            """SELECT digest, vectors, token_counts, token_signs FROM knowledge_vectors
               WHERE embedder = %s AND digest = ANY(%s)""",
            [embedder, [key.digest for key in batch]],
        )
        vectors = {row.digest: row.matrix() for row in rows}
        await index.add([(key, vectors[key.digest]) for key in batch if key.digest in vectors])


async def sweep(db: Queries, index: VectorIndex, embedder: str) -> None:
    """Delete the vectors of passages that are gone. Only the holder of the reindex lock may."""
    await db.execute(
        """DELETE FROM knowledge_vectors v
           WHERE NOT EXISTS (SELECT FROM knowledge_passages p WHERE p.digest = v.digest)"""
    )
    # Chroma is listed first: an answer saved in between is then not taken for a leftover.
    held = await index.ids()
    wanted = await vector_counts(db, embedder)
    await index.delete(
        await asyncio.to_thread(lambda: [id for id in held if PassageKey.of(id) not in wanted])
    )
    await index.drop_others()


async def forget(db: Queries, index: VectorIndex, embedder: str) -> None:
    await db.execute("DELETE FROM knowledge_vectors WHERE embedder = %s", [embedder])
    await index.drop()
