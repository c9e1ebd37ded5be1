"""Indexes that are kept in a folder. One that is half built goes on, and a whole one is reused."""

import asyncio
import logging
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import structlog
from psycopg.conninfo import make_conninfo

from benchmarks.harness.stage import Stage
from benchmarks.scale import corpus
from infra.config.settings import Settings
from infra.knowledge.knowledge import Knowledge, open_knowledge
from infra.knowledge.sources.source_store import add_source, list_sources
from infra.knowledge.types import Audience
from infra.postgres.database import open_database
from infra.postgres.migrate import migrate

SOURCES = 20
_PROCESSES = 4
CHANNEL = "CRESTRICTED"


@dataclass(frozen=True, eq=False)
class Built:
    size: int
    knowledge: Knowledge
    documents: Path

    def public_passage(self, sample: int) -> int:
        """The number of a passage that everyone may see. The last tenth is restricted."""
        return sample * 7_919 % (self.size * 9 // 10)


async def build(
    stage: Stage, stack: AsyncExitStack, size: int, *, restricted: bool = True
) -> Built:
    """Through the usual sync, in several processes, less the parser and the embedder's HTTP."""
    name = f"scale_{size}" if restricted else f"open_{size}"
    server = await asyncio.to_thread(stage.postgres.url)
    async with open_database(server, 1) as db, db.session() as session:
        if not await session.value("SELECT true FROM pg_database WHERE datname = %s", [name]):
            await session.connection.execute(f"CREATE DATABASE {name}".encode())
    db = await stack.enter_async_context(open_database(make_conninfo(server, dbname=name)))
    await migrate(db)
    settings = Settings(
        data_dir=stage.folder, openai_base_url=stage.model.url, embeddings="scripted"
    )
    documents, share, started = stage.folder / name, size // SOURCES, time.monotonic()
    for number in range(SOURCES):
        corpus.write(documents / str(number), number * share, share)
        channels = (CHANNEL,) if restricted and number >= SOURCES * 9 // 10 else None
        await add_source(db, str(documents / str(number)), audience=Audience(channels=channels))
    unsynced = [source.location for source in await list_sources(db) if not source.synced_at]
    with ProcessPoolExecutor(_PROCESSES, get_context("spawn")) as pool:
        sync = partial(asyncio.get_running_loop().run_in_executor, pool, _sync, settings, db.url)
        embedded = sum(await asyncio.gather(*map(sync, unsynced)))
    print(f"{name}: {embedded:,} indexed in {time.monotonic() - started:,.0f} s", flush=True)
    knowledge = await stack.enter_async_context(open_knowledge(settings, db))
    await knowledge.prepare()
    return Built(size, knowledge, documents)


def _sync(settings: Settings, url: str, source: str) -> int:
    async def sync() -> int:
        async with open_database(url) as db, open_knowledge(settings, db) as knowledge:
            knowledge.embedder = corpus.DirectEmbedder()
            return (await knowledge.reindex(source)).embedded

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with patch("infra.readers.Reader.read", corpus.read):
        return asyncio.run(sync())
