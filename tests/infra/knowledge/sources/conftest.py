import pytest

from tests.support.services.website import open_website


@pytest.fixture
async def site():
    async with open_website() as site:
        yield site
