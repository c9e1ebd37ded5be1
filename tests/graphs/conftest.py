import pytest

from infra.llm import models
from tests.support.assistant import Thread
from tests.support.model_server import ModelServer


@pytest.fixture
async def model(monkeypatch):
    monkeypatch.setattr(models, "FIRST_PAUSE_SECONDS", 0)
    async with ModelServer() as server:
        yield server


@pytest.fixture
def thread(model):
    return Thread(model.url)


@pytest.fixture
def quoting():
    return Thread()


@pytest.fixture(params=["model", "quote mode"])
def either(request, model):
    return Thread(model.url if request.param == "model" else None)
