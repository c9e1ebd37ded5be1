"""The team's documents, as the rest of Vouch uses them."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

import numpy as np
import structlog
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.embedders import (
    Embedder,
    LocalEmbedder,
    create_embedder,
    local_embedder_named,
)
from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.indexing import index_store, stored_vectors
from infra.knowledge.indexing.index_store import IndexState
from infra.knowledge.indexing.reindex import reindex
from infra.knowledge.indexing.report import OnProgress, Report, unwatched
from infra.knowledge.indexing.vector_index import ChromaServer, CollectionLost, VectorIndex
from infra.knowledge.search.catalog import Catalog, Stale
from infra.knowledge.search.query import Query
from infra.knowledge.search.ranking import Candidate, findings_of
from infra.knowledge.search.reranker import CANDIDATES, Reranker
from infra.knowledge.sources.source_store import find_source, list_sources
from infra.knowledge.types import Findings, Scope
from infra.postgres.database import Database
from infra.text import Language, clean

log = structlog.get_logger()

_NOTHING = Findings(passages=[], answerable=False)
_SEARCH_TRIES = 8
_FEWEST_CANDIDATES = 6
_BREADTHS = (1, 4, 16)
# How long a partial loss in Chroma can go unnoticed.
_RECOUNT_SECONDS = 5


class Status(BaseModel, frozen=True):
    version: int
    documents: int
    passages: int
    embedder: str | None
    indexed_at: datetime | None
    reindexing: bool


class Knowledge:
    def __init__(self, settings: Settings, db: Database, chroma: ChromaServer) -> None:
        self._settings = settings
        self._db = db
        self._chroma = chroma
        self._embedder = create_embedder(settings)
        self._reranker = Reranker(settings.reranker) if settings.reranker else None
        self._catalog: Catalog | None = None
        self._loading: asyncio.Task[Catalog] | None = None
        self._counted_at = 0.0

    @property
    def embeds_locally(self) -> bool:
        return isinstance(self._embedder, LocalEmbedder)

    @property
    def languages(self) -> tuple[Language, ...]:
        """Those in which `embed` captures meaning."""
        return self._embedder.languages

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text."""
        encodings = await self._embedder.encode([clean(text) for text in texts])
        return np.array([encoding.vector for encoding in encodings], np.float32)

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        query = clean(query).strip()
        if not (scope.members and query and limit > 0):
            return _NOTHING
        for _ in range(_SEARCH_TRIES):
            catalog = await self._current_catalog()
            try:
                return await self._search(catalog, query, scope, limit)
            except (Stale, CollectionLost):
                if self._catalog is catalog:
                    self._catalog = None
        raise VouchError("The index keeps changing during the search. Try again in a moment.")

    async def prepare(self) -> None:
        """Do now what the first search would wait for, a rebuild for a new embedder included."""
        await self._rebuild_if_needed()
        catalog = await self._current_catalog()
        if catalog and self.embeds_locally:
            await self.search("ready", Scope())

    async def reindex(self, only: str | None = None, progress: OnProgress | None = None) -> Report:
        """Sync one source or all of them. A second caller, in any process, waits its turn."""
        progress = progress or unwatched
        chosen = await find_source(self._db, only) if only else None
        async with index_store.reindex_turn(self._db, progress) as session:
            sources = [s for s in await list_sources(session) if not chosen or s.id == chosen.id]
            index = self._index(await index_store.index_state(session), self._embedder)
            return await reindex(session, sources, self._settings, self._embedder, index, progress)

    async def status(self) -> Status:
        state = await index_store.index_state(self._db)
        documents, passages = await index_store.count_live(self._db)
        return Status(
            version=state.version,
            documents=documents,
            passages=passages,
            embedder=state.embedder,
            indexed_at=state.indexed_at,
            reindexing=await index_store.is_reindexing(self._db),
        )

    async def check(self) -> None:
        await self._chroma.check()
        if await stored_vectors.lacks_vectors(self._db, self._embedder.name):
            state = await index_store.index_state(self._db)
            raise VouchError(
                f"The index was built with {state.embedder}, but the settings ask for "
                f"{self._embedder.name}. Run `vouch index`, or change VOUCH_EMBEDDINGS back."
            )

    async def close(self) -> None:
        if self._loading:
            self._loading.cancel()
            await asyncio.wait([self._loading])

    async def _search(self, catalog: Catalog, text: str, scope: Scope, limit: int) -> Findings:
        visible = catalog.visible(scope)
        if not visible.any():
            if (await index_store.index_state(self._db)).version != catalog.version:
                raise Stale
            return _NOTHING
        embedder = catalog.embedder
        text = await asyncio.to_thread(catalog.keywords.respell, text, visible, embedder.is_word)
        (encoding,) = await embedder.encode([text])
        await self._verify(catalog, len(encoding.vector))

        def decide(candidates: list[Candidate]) -> Findings:
            query = Query.of(text, encoding, catalog.keywords, visible)
            return findings_of(query, candidates, embedder, wanted)

        wanted = max(limit, CANDIDATES) if self._reranker else limit
        for breadth in _BREADTHS:
            count = max(wanted, _FEWEST_CANDIDATES) * breadth
            candidates = await catalog.candidates(self._db, text, encoding.vector, visible, count)
            findings = await asyncio.to_thread(decide, candidates)
            # Otherwise near-duplicates have crowded out the rest, and the search widens.
            if len(findings.passages) == wanted or len(candidates) < count:
                break
        if self._reranker:
            passages = await asyncio.to_thread(self._reranker.rerank, text, findings.passages)
            return Findings(passages=passages[:limit], answerable=findings.answerable)
        return findings

    async def _verify(self, catalog: Catalog, dimensions: int) -> None:
        if catalog.dimensions - {dimensions}:
            # A server has put another model behind the same name.
            log.warning("embedder_replaced", embedder=catalog.embedder.name)
            await stored_vectors.forget(self._db, catalog.index, catalog.embedder.name)
            raise Stale
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            if await catalog.index.count() < sum(catalog.vector_counts.values()):
                raise Stale

    async def _current_catalog(self) -> Catalog:
        if self._catalog is not None:
            return self._catalog
        if self._loading is None or self._loading.done():
            self._loading = asyncio.create_task(self._load())
        # Searches share one load, which goes on if one of them gives up.
        return await asyncio.shield(self._loading)

    async def _load(self) -> Catalog:
        embedder = await self._usable_embedder()
        state = await index_store.index_state(self._db)
        index = self._index(state, embedder)
        await stored_vectors.embed_missing(self._db, embedder, staged=False)
        catalog = await Catalog.load(self._db, state.version, embedder, index)
        if catalog:
            await stored_vectors.copy_to_chroma(
                self._db, index, embedder.name, catalog.vector_counts
            )
        self._catalog, self._counted_at = catalog, time.monotonic()
        log.info("index_loaded", version=state.version, passages=len(catalog))
        return catalog

    async def _usable_embedder(self) -> Embedder:
        """Ours, unless the index is being rebuilt for it and the old one can answer meanwhile."""
        if await index_store.is_reindexing(self._db):
            state = await index_store.index_state(self._db)
            old = local_embedder_named(state.embedder)
            if old and await stored_vectors.lacks_vectors(self._db, self._embedder.name):
                return old
        await self._rebuild_if_needed()
        return self._embedder

    async def _rebuild_if_needed(self) -> None:
        if await stored_vectors.lacks_vectors(self._db, self._embedder.name):
            log.warning("index_rebuilding", embedder=self._embedder.name)
            async with index_store.reindex_turn(self._db, unwatched) as session:
                index = self._index(await index_store.index_state(session), self._embedder)
                await reindex(session, [], self._settings, self._embedder, index, unwatched)

    def _index(self, state: IndexState, embedder: Embedder) -> VectorIndex:
        return VectorIndex(self._chroma, state.id, embedder.name)


@asynccontextmanager
async def open_knowledge(settings: Settings, db: Database) -> AsyncIterator[Knowledge]:
    # Ranking multiplies small matrices, after each of which BLAS's threads would spin for work.
    threadpool_limits(1, "blas")
    chroma = ChromaServer(settings)
    knowledge = Knowledge(settings, db, chroma)
    try:
        yield knowledge
    finally:
        await knowledge.close()
        chroma.close()
