"""A folder of documents behind real Postgres and Chroma, and other processes on the same index."""

from contextlib import AsyncExitStack, asynccontextmanager

import chromadb

from infra.config.settings import Settings
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.store.state import index_state
from infra.knowledge.types import Scope
from tests.support.model.server import ModelServer

LEAVE = "# Leave\n\n## Annual leave\n\nEmployees get 15 days of annual leave each year."
OFFICE = "# Office\n\nThe office opens at eight and closes at seven."
SALARIES = "# Salaries\n\nThe salary band for engineers starts at 90000."


class Library:
    """Embeds through a scripted server unless told otherwise, so tests can count and hold calls."""

    def __init__(self, db, chroma_url, root, model, stack):
        self.db = db
        self.chroma_url = chroma_url
        self.root = root
        self.model = model
        self._stack = stack

    async def open(self, **settings):
        """Shares nothing with the others but the servers, as another process would."""
        defaults = {
            "chroma_url": self.chroma_url,
            "openai_base_url": self.model.url,
            "embeddings": "scripted",
            "data_dir": self.root / "data",
        }
        opening = open_knowledge(Settings(**defaults | settings), self.db)
        return await self._stack.enter_async_context(opening)

    def write(self, files, folder="docs"):
        for name, content in files.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.root / folder

    async def add(self, files, folder="docs", **options):
        return await add_source(self.db, str(self.write(files, folder)), **options)

    async def indexed(self, files, **settings):
        await self.add(files)
        knowledge = await self.open(**settings)
        await knowledge.reindex()
        return knowledge

    def embedded(self):
        """The texts sent to the embedding server since the last call."""
        texts = [text for call in self.model.of("embeddings") for text in call.body["input"]]
        self.model.calls.clear()
        return texts

    def chroma(self):
        return chromadb.HttpClient(self.chroma_url)

    async def collections(self):
        id = (await index_state(self.db)).id
        return [each for each in self.chroma().list_collections() if id in each.name]


@asynccontextmanager
async def open_library(db, chroma_url, root):
    async with ModelServer() as model, AsyncExitStack() as stack:
        yield Library(db, chroma_url, root, model, stack)


async def sources_of(knowledge, query, **scope):
    found = await knowledge.search(query, Scope(**{"members": True, **scope}))
    return [passage.source for passage in found.passages]
