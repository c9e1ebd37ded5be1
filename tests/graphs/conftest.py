from functools import partial

import pytest

from infra.llm import models
from infra.postgres.database import open_database
from tests.support.assistant import Thread
from tests.support.model.server import ModelServer
from tests.support.servers import new_database, url_of


@pytest.fixture(scope="session")
async def shared_db(postgres_url, _template):
    """One for all these tests, since each thread's documents are for its own channel only."""
    async with open_database(
        url_of(postgres_url, await new_database(postgres_url, _template))
    ) as db:
        yield db


@pytest.fixture
async def model(monkeypatch):
    monkeypatch.setattr(models, "FIRST_PAUSE_SECONDS", 0)
    async with ModelServer() as server:
        yield server


@pytest.fixture
def new_thread(shared_db):
    return partial(Thread, shared_db)


@pytest.fixture
def thread(new_thread, model):
    return new_thread(model.url)


@pytest.fixture
def quoting(new_thread):
    return new_thread()


@pytest.fixture(params=["model", "quote mode"])
def either(request, new_thread, model):
    return new_thread(model.url if request.param == "model" else None)
