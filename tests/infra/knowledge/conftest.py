import pytest

from tests.support.knowledge import open_library


@pytest.fixture
async def library(db, chroma_url, tmp_path):
    async with open_library(db, chroma_url, tmp_path) as library:
        yield library
