"""The passages that are nearest in meaning, among those that a conversation may see.

Chroma searches all passages at once, which suits an audience that holds a good part of them: the
hidden ones are taken out afterwards. Small audiences would be lost among the others, and are
scored exactly.
"""

import asyncio
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import structlog

from infra.errors import VouchError
from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.indexing.derived.vector_index import Hit, VectorIndex
from infra.knowledge.search.candidates import Reach, first_visible
from infra.knowledge.search.exact import ExactSearch
from infra.postgres.database import Queries

log = structlog.get_logger()

DEADLINE_SECONDS = 1.0
# A process's first search waits for Chroma to start, and to load the collection.
FIRST_DEADLINE_SECONDS = 20.0
MOST_EXACT = 20_000
_LARGE_SHARE = 1 / 4
_SPARE = 1.5
_WIDER = 8
_MOST_ASKED = 4_000


class Nearest(NamedTuple):
    digests: list[str]
    is_partial: bool = False


class NearestSearch:
    def __init__(
        self, db: Queries, embedder: str, vectors: VectorIndex, on_loss: Callable[[], None]
    ) -> None:
        self._db = db
        self._vectors = vectors
        self._exact = ExactSearch(db, embedder)
        self._on_loss = on_loss
        self._has_asked = False

    async def find(self, vector: Vectors, reach: Reach, count: int) -> Nearest:
        if not count:
            return Nearest([])
        visible, versions = (
            sum(reach.sizes),
            dict(zip(reach.audiences, reach.versions, strict=True)),
        )
        small = _small_audiences(reach)
        near: list[Hit] | None = []
        if len(small) < len(versions):
            near = await self._from_chroma(vector, reach, count)
        # Chroma is down, or behind, or its nearest are all hidden.
        is_down = near is None or (len(small) < len(versions) and not reach.filled)
        if visible <= MOST_EXACT and (is_down or len(near or ()) < min(count, visible)):
            small, is_down = reach.audiences, False
        exact = await self._exact.closest(vector, reach, {id: versions[id] for id in small}, count)
        hits = sorted([*exact, *(near or ())], reverse=True)
        return Nearest([*dict.fromkeys(digest for _, digest in hits)][:count], is_down)

    async def _from_chroma(self, vector: Vectors, reach: Reach, count: int) -> list[Hit] | None:
        share = sum(reach.sizes) / reach.passages
        if share == 1 and not reach.withheld:
            return await self._ask(vector, reach, count)
        asked = math.ceil(count / share * _SPARE)
        while hits := await self._ask(vector, reach, min(asked, _MOST_ASKED)):
            cosines = {digest: cosine for cosine, digest in hits}
            visible = await first_visible(self._db, reach.scope, [*cosines], count)
            if len(visible) == count or len(hits) < asked:
                return [(cosines[digest], digest) for digest in visible]
            asked *= _WIDER
        return hits

    async def _ask(self, vector: Vectors, reach: Reach, count: int) -> list[Hit] | None:
        if reach.collection is None:
            return None
        seconds = DEADLINE_SECONDS if self._has_asked else FIRST_DEADLINE_SECONDS
        try:
            async with asyncio.timeout(seconds):
                return await self._vectors.closest(reach.collection, vector, count)
        except (TimeoutError, VouchError) as error:
            log.warning("searching_without_chroma", reason=type(error).__name__)
            if reach.filled and isinstance(error, VouchError):
                self._on_loss()
            return None
        finally:
            self._has_asked = True


def _small_audiences(reach: Reach) -> Sequence[int]:
    """None of them, if together they are too many to score."""
    bar = reach.passages * _LARGE_SHARE
    small = {id: size for id, size in zip(reach.audiences, reach.sizes, strict=True) if size < bar}
    return [*small] if sum(small.values()) <= MOST_EXACT else []
