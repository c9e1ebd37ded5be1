"""Indexes that are kept in a folder. One that is too small grows, and a whole one is reused."""

import asyncio
import logging
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, AsyncExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import structlog
from psycopg.conninfo import make_conninfo

from benchmarks.harness.stage import Stage
from benchmarks.scale import corpus
from infra.config.settings import Settings
from infra.knowledge.indexing import stored_vectors
from infra.knowledge.indexing.documents import Record, Revision, write
from infra.knowledge.indexing.passages import passages_of, whole_view
from infra.knowledge.knowledge import Knowledge, open_knowledge
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.store.audiences import Channels
from infra.knowledge.types import EVERYONE, Audience
from infra.postgres.database import open_database
from infra.postgres.migrate import migrate
from infra.readers.document import Document
from infra.servers import storage
from infra.servers.chroma import EmbeddedChroma
from infra.servers.postgres import EmbeddedPostgres

SOURCES, _OPEN_SOURCES = 20, 18
_PROCESSES = 2
_DOCUMENTS_AT_ONCE = 200
CHANNEL = "CRESTRICTED"


@dataclass(frozen=True, eq=False)
class Built:
    size: int
    knowledge: Knowledge
    documents: Path

    def public_passage(self, sample: int) -> int:
        """The number of a passage that everyone may see."""
        lap, place = divmod(sample * 7_919 % self.size, SOURCES * corpus.SECTIONS_PER_FILE)
        open_place = place % (_OPEN_SOURCES * corpus.SECTIONS_PER_FILE)
        return lap * SOURCES * corpus.SECTIONS_PER_FILE + open_place


async def open_folder(stack: AsyncExitStack, name: str | None) -> Stage:
    """Servers whose data stays in that folder, or in a temporary one."""
    folder = Path(name or stack.enter_context(TemporaryDirectory()))
    _be_quiet()
    stack.callback(storage.stop_embedded, folder)
    model = await stack.enter_async_context(corpus.EmbeddingModel())
    return Stage(folder, model, EmbeddedPostgres(folder), EmbeddedChroma(folder))


async def open_index(
    stage: Stage, stack: AsyncExitStack, name: str, embeddings: str = "scripted"
) -> Knowledge:
    server = await asyncio.to_thread(stage.postgres.url)
    async with open_database(server, 1) as db, db.session() as session:
        if not await session.value("SELECT true FROM pg_database WHERE datname = %s", [name]):
            await session.connection.execute(f"CREATE DATABASE {name}".encode())
    db = await stack.enter_async_context(open_database(make_conninfo(server, dbname=name)))
    await migrate(db)
    return await stack.enter_async_context(open_knowledge(_settings(stage, embeddings), db))


async def build(
    stage: Stage, stack: AsyncExitStack, name: str, size: int, *, restricted: bool = True
) -> Built:
    """Grow an index through the usual sync, less the parser, windows and the embedder's HTTP."""
    knowledge, documents = await open_index(stage, stack, name), stage.folder / name
    db, started = knowledge.db, time.monotonic()
    if (await knowledge.status()).passages < size:
        folders = [documents / str(number) for number in range(SOURCES)]
        for number, folder in enumerate(folders):
            corpus.write(folder, number * corpus.SECTIONS_PER_FILE, size, every=SOURCES)
            channels = (CHANNEL,) if restricted and number >= _OPEN_SOURCES else None
            await add_source(db, str(folder), audience=Audience(channels=channels))
        with ProcessPoolExecutor(_PROCESSES, get_context("spawn")) as pool:
            run = asyncio.get_running_loop().run_in_executor
            syncs = (run(pool, _sync, _settings(stage), db.url, str(each)) for each in folders)
            embedded = sum(await asyncio.gather(*syncs))
        print(f"{name}: {embedded:,} indexed in {time.monotonic() - started:,.0f} s", flush=True)
    await knowledge.prepare()
    return Built((await knowledge.status()).passages // 1_000 * 1_000, knowledge, documents)


async def store(
    knowledge: Knowledge, folder: Path, pages: Iterable[tuple[Document, Channels]]
) -> None:
    """Index documents that each have rights of their own, as a connector's may."""
    await asyncio.to_thread(folder.mkdir, exist_ok=True)
    source = await add_source(knowledge.db, str(folder), audience=EVERYONE)
    revisions = [
        Revision(Record(str(n), str(n), title=page.title, channels=own), passages_of(page, None))
        for n, (page, own) in enumerate(pages)
    ]
    for start in range(0, len(revisions), _DOCUMENTS_AT_ONCE):
        await write(knowledge.db, source.id, revisions[start : start + _DOCUMENTS_AT_ONCE])
    await knowledge.db.execute("ANALYZE")
    await knowledge.prepare()
    await knowledge.db.execute("ANALYZE")


def without_windows() -> AbstractContextManager[object]:
    """Chroma holds only the vector of a passage as a whole, and the others cost much to make."""
    return patch.object(stored_vectors, "views_of", lambda *passage: [whole_view(*passage)])


def _settings(stage: Stage, embeddings: str = "scripted") -> Settings:
    return Settings(data_dir=stage.folder, openai_base_url=stage.model.url, embeddings=embeddings)


def _sync(settings: Settings, url: str, source: str) -> int:
    async def sync() -> int:
        async with open_database(url) as db, open_knowledge(settings, db) as knowledge:
            knowledge.embedder = corpus.DirectEmbedder()
            return (await knowledge.reindex(source)).embedded

    _be_quiet()
    with patch("infra.readers.Reader.read", corpus.read), without_windows():
        return asyncio.run(sync())


def _be_quiet() -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
