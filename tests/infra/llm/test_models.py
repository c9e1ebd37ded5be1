import pytest
from langchain_core.messages import HumanMessage
from pydantic import BaseModel

from infra.config.settings import Settings
from infra.llm import models
from infra.llm.failures import BadReply, ModelFailure
from infra.llm.models import open_models
from tests.support.model.server import Fault, ModelServer, Status

PROMPT = [HumanMessage("Say something.")]


class Note(BaseModel):
    text: str


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setattr(models, "FIRST_PAUSE_SECONDS", 0)
    async with ModelServer() as server:
        yield server


def model_at(server, **settings):
    return open_models(Settings(openai_base_url=server.url, **settings)).writer()


def test_with_no_key_and_no_address_there_is_no_model():
    assert open_models(Settings()) is None


def test_a_model_that_is_not_listed_gives_way_to_the_default():
    chosen = open_models(Settings(openai_api_key="sk-1", model="a", models=("b",)))
    assert [chosen.writer(name).name for name in ("b", "gone", None)] == ["b", "a", "a"]


@pytest.mark.parametrize(("key", "header"), [("sk-1", "Bearer sk-1"), (None, None)])
async def test_only_a_key_that_was_set_is_sent(server, monkeypatch, key, header):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-of-another-program")
    await model_at(server, openai_api_key=key).decide(Note, PROMPT)
    assert server.calls[0].headers.get("Authorization") == header


async def test_the_schema_is_strict_and_nuls_are_dropped(server):
    server.script("Note", {"text": "a\0b"})

    assert await model_at(server).decide(Note, PROMPT) == Note(text="ab")
    sent = server.calls[0].body["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["additionalProperties"]) == (True, False)


@pytest.mark.parametrize(
    "fault",
    [
        *(Status(429), Status(503), "", "Sure!", "[]", '{"text": 1}'),
        *(Fault.REFUSAL, Fault.CUT_OFF, Fault.TOO_LONG, Fault.NOT_JSON),
    ],
)
async def test_a_fault_is_tried_three_times(server, fault):
    model = model_at(server)
    server.script("Note", fault, fault, {"text": "third"}, fault, fault, fault)

    assert (await model.decide(Note, PROMPT)).text == "third"
    with pytest.raises(ModelFailure, match=r"^The model"):
        await model.decide(Note, PROMPT)
    assert len(server.calls) == 6


@pytest.mark.parametrize("fault", [Fault.CUT_OFF, Fault.TOO_LONG, Fault.REFUSAL])
async def test_unfinished_prose_does_not_pass_for_a_reply(server, fault):
    server.always("chat", fault)
    with pytest.raises(ModelFailure):
        await model_at(server).converse(PROMPT, [], vet=bool, show=print)


async def test_reasoning_is_switched_off_for_a_model_that_takes_tools_only_so(server):
    server.script("chat", Status(400, param="reasoning_effort"), "Hello", "Hello")
    model = model_at(server)
    for _ in range(2):
        assert (await model.converse(PROMPT, [], vet=bool, show=print)).text == "Hello"
    assert [call.body.get("reasoning_effort") for call in server.calls] == [None, "none", "none"]


@pytest.mark.parametrize(("status", "advice"), [(401, "OPENAI_API_KEY"), (404, "VOUCH_MODEL")])
async def test_a_lasting_error_is_not_retried_and_leaks_nothing(server, status, advice):
    server.always("Note", Status(status))

    with pytest.raises(ModelFailure, match=advice) as failure:
        await model_at(server).decide(Note, PROMPT)

    assert len(server.calls) == 1
    assert "sk-leak" not in str(failure.value)


async def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(models, "TRIES", 1)
    server.always("Note", Fault.HANG)
    with pytest.raises(ModelFailure, match="did not answer within"):
        await model_at(server, model_timeout=1).decide(Note, PROMPT)


async def test_the_model_is_told_why_its_reply_was_refused(server):
    def vet(note):
        if not note.text:
            raise BadReply("It was blank.")

    server.script("Note", {"text": ""}, {"text": "better"})

    assert (await model_at(server).decide(Note, PROMPT, vet=vet)).text == "better"
    assert "It was blank." in server.calls[1].text
