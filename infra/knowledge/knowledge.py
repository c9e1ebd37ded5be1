"""The team's documents, as the rest of Vouch uses them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

import numpy as np
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.embedders import (
    Embedder,
    LocalEmbedder,
    create_embedder,
    local_embedder_named,
    with_stored_embedder,
)
from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.indexing import documents, stored_vectors
from infra.knowledge.indexing.derived.chroma import ChromaServer
from infra.knowledge.indexing.derived.vector_index import VectorIndex
from infra.knowledge.indexing.index import Index
from infra.knowledge.indexing.throttle import Throttle
from infra.knowledge.report import OnProgress, Report, SyncProgress, unwatched
from infra.knowledge.search.candidates import reach_of
from infra.knowledge.search.retriever import Retriever
from infra.knowledge.search.scoring.judge import Judge
from infra.knowledge.search.scoring.reranker import CANDIDATES, Reranker
from infra.knowledge.sources.source_store import Source, find_source, follow_links, list_sources
from infra.knowledge.sources.syncs import count_failing
from infra.knowledge.store import state, withholding
from infra.knowledge.types import Findings, Passage, Scope
from infra.postgres.database import Database
from infra.text import Language, clean

_NOTHING = Findings(passages=[], answerable=False)
_REPLACING_SECONDS = 0.1


class Status(BaseModel, frozen=True):
    version: int
    documents: int
    passages: int
    embedder: str | None
    indexed_at: datetime | None
    reindexing: bool
    syncs: list[SyncProgress] = []
    keywords_behind: int = 0
    """Changes that this machine's keyword index has yet to take in."""
    vectors_behind: int = 0
    """Changes that Chroma has yet to take in, for this process's embedder."""
    failing_sources: int = 0
    withheld_sources: int = 0


class Knowledge:
    def __init__(self, settings: Settings, db: Database, chroma: ChromaServer) -> None:
        self.db = db
        self.embedder = create_embedder(settings)
        self.throttle = Throttle()
        self._judge = Judge(self.embedder)
        self._settings = settings
        self._chroma = chroma
        self._reranker = Reranker(settings.reranker) if settings.reranker else None
        self._index: Index | None = None
        self._retrievers: dict[str, Retriever] = {}
        self._keeping_up: asyncio.Task[None] | None = None

    @property
    def embeds_locally(self) -> bool:
        return isinstance(self.embedder, LocalEmbedder)

    @property
    def languages(self) -> tuple[Language, ...]:
        """Those in which `embed` captures meaning."""
        return self.embedder.languages

    async def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text."""
        encodings = await self.embedder.encode([clean(text) for text in texts])
        return np.array([encoding.vector for encoding in encodings], np.float32)

    async def search(
        self, query: str, scope: Scope, limit: int = 4, besides: Sequence[Passage] = ()
    ) -> Findings:
        query = clean(query).strip()
        if not (query and limit > 0):
            return _NOTHING
        with self.throttle.question():
            embedder = self.embedder
            reach = await reach_of(self.db, scope, embedder.name) if scope.members else None
            if not (reach and reach.audiences):
                return await self._judge.among(query, besides, limit) if besides else _NOTHING
            # While the index moves to our embedder, the one before answers if it is at hand.
            is_moving = not reach.filled and reach.embedder != embedder.name
            if is_moving and (old := local_embedder_named(reach.embedder)):
                embedder, reach = old, await reach_of(self.db, scope, old.name)
            retriever = await self._retriever(embedder)
            if not self._reranker:
                return await retriever.search(query, reach, limit, besides)
            findings = await retriever.search(query, reach, max(limit, CANDIDATES), besides)
            passages = await asyncio.to_thread(self._reranker.rerank, query, findings.passages)
            return findings.model_copy(update={"passages": passages[:limit]})

    async def prepare(self) -> None:
        """Bring the derived indexes wholly up to date, for a new embedder too, and load models."""
        index = await self.index()
        await index.catch_up(repair=True)
        while await index.vectors.replace(self.db):  # noqa: ASYNC110 (another process may be at it)
            await asyncio.sleep(_REPLACING_SECONDS)
        await self._warm()

    async def start(self) -> None:
        """Get ready for questions, and keep the derived indexes up to date until `close`."""
        index = await self.index()
        self._keeping_up = self._keeping_up or asyncio.create_task(index.keep_up())
        # After an upgrade, this narrows what release 0.1 left open through a redirect.
        await follow_links(self.db)
        await index.settle()
        await self._warm()

    async def reindex(self, only: str | None = None, progress: OnProgress | None = None) -> Report:
        """Sync one source or all of them. A second sync of a source, in any process, waits."""
        sources = [await find_source(self.db, only)] if only else await list_sources(self.db)
        await self._chroma.check(mend=True)
        return await (await self.index()).sync(sources, progress or unwatched, repair=not only)

    async def refresh(self, source: Source, ids: Sequence[str]) -> None:
        """Fetch just these documents of a source, which has said that they changed."""
        await documents.forget_versions(self.db, source.id, ids)
        await (await self.index()).sync([source], unwatched, only=ids)

    async def status(self) -> Status:
        now = await state.index_state(self.db)
        live, passages = await state.count_live(self.db)
        syncs = await state.running_syncs(self.db)
        keywords, vectors = await (await self.index()).behind()
        return Status(
            version=now.version,
            documents=live,
            passages=passages,
            embedder=now.embedder,
            indexed_at=now.indexed_at,
            reindexing=bool(syncs),
            syncs=syncs,
            keywords_behind=keywords,
            vectors_behind=vectors,
            failing_sources=await count_failing(self.db),
            withheld_sources=await withholding.count_withheld(self.db),
        )

    async def check(self) -> None:
        index = await self.index()
        try:
            await self._chroma.check()
        except VouchError:
            index.suspect_loss()
            raise
        await index.check()
        if not self._keeping_up and await stored_vectors.lacks_vectors(self.db, self.embedder.name):
            built_with = (await state.index_state(self.db)).embedder
            raise VouchError(
                "The index was built with {built}, but the settings ask for {wanted}. "
                "Run `vouch index`, or change VOUCH_EMBEDDINGS back.",
                built=built_with,
                wanted=self.embedder.name,
            )

    async def close(self) -> None:
        if self._keeping_up:
            self._keeping_up.cancel()
            await asyncio.wait([self._keeping_up])

    async def index(self) -> Index:
        """The side that writes."""
        if self._index is None:
            id = (await state.index_state(self.db)).id
            parts = self._settings, self.db, self._chroma, self.embedder, self.throttle
            self._index = self._index or Index(id, *parts)
        return self._index

    async def _retriever(self, embedder: Embedder) -> Retriever:
        if embedder.name not in self._retrievers:
            index = await self.index()
            vectors = VectorIndex(self._chroma, index.id, embedder.name)
            self._retrievers[embedder.name] = Retriever(
                self.db, embedder, index.keywords.index, vectors, index.suspect_loss
            )
        return self._retrievers[embedder.name]

    async def _warm(self) -> None:
        if self.embeds_locally:
            await self.search("ready", Scope(members=True))


@asynccontextmanager
async def open_knowledge(settings: Settings, db: Database) -> AsyncIterator[Knowledge]:
    # Ranking multiplies small matrices, after each of which BLAS's threads would spin for work.
    threadpool_limits(1, "blas")
    chroma = ChromaServer(settings)
    knowledge = Knowledge(await with_stored_embedder(settings, db), db, chroma)
    try:
        yield knowledge
    finally:
        await knowledge.close()
        chroma.close()
