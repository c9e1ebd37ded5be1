import pytest

from tests.support.knowledge import open_library


@pytest.fixture
async def library(request, db, chroma_url, tmp_path):
    if not request.node.get_closest_marker("real_reader"):
        request.getfixturevalue("short_markdown_in_process")
    async with open_library(db, chroma_url, tmp_path) as library:
        yield library
