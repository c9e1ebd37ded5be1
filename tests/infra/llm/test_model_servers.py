"""The model client against servers that refuse as the real ones do."""

import asyncio

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from pydantic import BaseModel, Field
from structlog.testing import capture_logs

from bot.ops.doctor.model import round_trips, warn_if_no_tool_calls
from bot.turns.running.meter import Meter
from graphs.state.serializer import serializer
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.llm import models
from infra.llm.failures import ModelFailure, NoToolCalls, PromptCut
from infra.llm.models import open_models
from infra.telemetry.metrics import REGISTRY
from tests.support.model.profiles import (
    Claude,
    DeepSeek,
    Gemini,
    Mistral,
    Ollama,
    TopOpenAI,
    WithoutTools,
)
from tests.support.model.server import Fault, Status

PROMPT = [SystemMessage("Be brief."), HumanMessage("hi")]
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ("tracker.create", "tracker_create", "트래커." + "x" * 80)
]


class Note(BaseModel):
    text: str = Field(description="A greeting in French.")


def writer(server, **settings):
    return open_models(Settings(openai_base_url=server.url, **settings)).writer()


def call_every_tool(call):
    return [(tool["function"]["name"], {"n": 1}) for tool in call.body["tools"]]


@pytest.mark.parametrize(
    ("profile", "refusals", "pictures"),
    [
        (TopOpenAI, 2, True),
        (Gemini, 0, True),
        (Claude, 0, True),
        (Mistral, 1, True),
        (Ollama, 0, False),
        (DeepSeek, 1, False),
    ],
)
async def test_a_whole_conversation_works_with(model, profile, refusals, pictures):
    model.profile, chat = profile(), writer(model)
    model.script("chat", call_every_tool, "", "Done.")
    model.always("Note", {"text": "Salut"})

    reply = await chat.converse(PROMPT, TOOLS, vet=bool, show=print)
    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [
        (tool["function"]["name"], {"n": 1}) for tool in TOOLS
    ]
    reply = serializer().loads_typed(serializer().dumps_typed(reply))
    results = [ToolMessage("ok", tool_call_id=call["id"]) for call in reply.tool_calls]
    shown = []
    await chat.converse([*PROMPT, reply, *results], TOOLS, vet=bool, show=shown.append)
    assert shown[-1] == "Done."

    assert await chat.decide(Note, PROMPT) == Note(text="Salut")
    assert "A greeting in French." in model.calls[-1].body["messages"][0]["content"]
    assert len(model.refusals) == refusals
    assert model.calls[-1].body.get("store") is (False if profile is TopOpenAI else None)
    assert await chat.takes_pictures() is pictures


async def test_gemini_takes_a_call_that_was_stored_without_its_signature(model):
    model.profile = Gemini()
    call = AIMessage("", tool_calls=[{"name": "search", "args": {}, "id": "call_2_0"}])
    talk = [*PROMPT, call, ToolMessage("ok", tool_call_id="call_2_0")]
    assert await writer(model, model="gemini-3-pro").converse(talk, TOOLS, vet=bool, show=print)


@pytest.mark.parametrize("fault", [Fault.CUT_OFF, Fault.TOO_LONG])
async def test_an_unfinished_response_does_not_pass_for_a_reply(model, monkeypatch, fault):
    monkeypatch.setattr(models, "TRIES", 1)
    model.profile = TopOpenAI()
    model.always("chat", fault)
    with pytest.raises(ModelFailure):
        await writer(model).converse(PROMPT, TOOLS, vet=bool, show=print)
    assert model.calls


async def test_a_hang_is_counted_and_the_wait_for_a_slot_is_not_timed(model, monkeypatch):
    def failures():
        return REGISTRY.get_sample_value("vouch_failures_total", {"service": "model"})

    monkeypatch.setattr(models, "TRIES", 1)
    model.script("Note", Fault.HANG)
    model.latency = 0.1
    chat, before = writer(model, model_timeout=1, model_concurrency=1), failures()
    calls = (chat.decide(Note, PROMPT) for _ in range(2))
    hung, waited = await asyncio.gather(*calls, return_exceptions=True)
    assert (type(hung), type(waited), failures()) == (ModelFailure, Note, before + 1)


async def test_the_doctor_makes_the_round_trip_and_quotes_the_server(model):
    settings = Settings(openai_base_url=model.url)
    model.script("chat", call_every_tool, Status(400))
    with pytest.raises(VouchError, match=r"It said: A scripted failure, with a secret: \[redacted"):
        await round_trips(settings)
    assert model.calls[-1].body["messages"][-1]["role"] == "tool"

    model.profile = Ollama()
    with pytest.raises(VouchError, match=r"read only 4,096 tokens .* OLLAMA_CONTEXT_LENGTH"):
        await round_trips(settings)
    assert "round trip work" in await round_trips(
        settings.model_copy(update={"context_tokens": 2000})
    )


async def test_running_totals_are_counted_once(model):
    async def converse(_):
        await writer(model).converse(PROMPT, TOOLS, vet=bool, show=print)

    model.always("chat", "A reply of many chunks. " * 9)
    plain, running = Meter(), Meter()
    await RunnableLambda(converse).ainvoke(None, {"callbacks": [plain]})
    model.profile = Gemini()
    await RunnableLambda(converse).ainvoke(None, {"callbacks": [running]})

    assert running.cost.tokens == plain.cost.tokens > 0


@pytest.mark.parametrize(
    ("text", "context", "is_cut"),
    [
        ("word " * 5_000, 3_000, True),
        ("휴가는 " * 5_000, 3_000, True),
        ("extraordinarily " * 1_400, 4_096, True),
        ("word " * 4_096, 8_192, False),
    ],
    ids=["English", "Korean", "by a little", "of a context's size by chance"],
)
async def test_a_prompt_that_was_silently_cut_gives_no_answer(model, text, context, is_cut):
    model.profile.context_tokens = context
    call = writer(model).converse([HumanMessage(text)], TOOLS, vet=bool, show=None)
    [outcome] = await asyncio.gather(call, return_exceptions=True)
    assert isinstance(getattr(outcome, "__cause__", None), PromptCut) == is_cut
    assert isinstance(outcome, AIMessage) != is_cut


@pytest.mark.parametrize("refuses", [True, False], ids=["refuses them", "ignores them"])
async def test_a_server_without_tool_calls_is_named_by_the_doctor_and_at_the_start(model, refuses):
    settings = Settings(openai_base_url=model.url)
    if refuses:
        model.profile = WithoutTools()
    model.always("chat", "I am ready.")

    with pytest.raises(VouchError) as finding:
        await round_trips(settings)
    with capture_logs() as logs:
        await warn_if_no_tool_calls(settings)

    assert str(NoToolCalls()) in str(finding.value)
    assert logs[-1]["problem"] == str(NoToolCalls())
