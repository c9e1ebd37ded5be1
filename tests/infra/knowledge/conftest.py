import pytest

from infra import readers
from tests.support.knowledge import open_library


@pytest.fixture
async def library(db, chroma_url, tmp_path):
    async with open_library(db, chroma_url, tmp_path) as library:
        yield library


@pytest.fixture
def read_in_process(monkeypatch):
    """Spares the start of a reader's process."""

    async def read(_, name, data):
        return readers.read(name, data)

    monkeypatch.setattr(readers.Reader, "read", read)
