from contextlib import AsyncExitStack

import pytest

from infra.knowledge.sources.source_store import add_source
from infra.knowledge.types import EVERYONE
from tests.support.services import stand_in


@pytest.fixture(autouse=True)
def _read_in_process(read_in_process):
    """Starting a reader's process for each of some hundred syncs would take most of their time."""


class Connected:
    """A stand-in as a source."""

    def __init__(self, library, service):
        self.library = library
        self.service = service

    async def add(self, location=None, settings=(), audience=EVERYONE, **options):
        self.source = await add_source(
            self.library.db, location or self.service.location, audience=audience, **options
        )
        self.knowledge = await self.library.open(**self.service.settings | dict(settings))
        return self

    async def sync(self):
        self.service.bodies.clear()
        return (await self.knowledge.reindex(self.source.location)).sources[0]

    async def passages(self, channel=None):
        return await self.library.db.all(
            dict,
            """SELECT name, title, p.link, date, text FROM visible_documents(true, %s, NULL) d
               JOIN knowledge_passages p ON p.document_id = d.id ORDER BY p.id""",
            [channel],
        )

    async def text(self, channel=None):
        return "\n".join(passage["text"] for passage in await self.passages(channel))


@pytest.fixture
async def connect(library, tmp_path):
    async with AsyncExitStack() as stack:

        async def connect(kind):
            service = await stack.enter_async_context(stand_in(kind, tmp_path))
            return service, Connected(library, service)

        yield connect
