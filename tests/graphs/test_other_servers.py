"""Whole turns with servers that refuse as the real ones do."""

import pytest

from tests.support.assistant import JAVA, page, pages, search
from tests.support.model.profiles import DeepSeek, Gemini, Mistral, TopOpenAI


@pytest.mark.parametrize("profile", [TopOpenAI, Gemini, Mistral, DeepSeek])
async def test_an_answer_and_an_edited_tool_call_work_with(thread, model, profile):
    model.profile = profile()
    assert "limit of 100" in (await thread.say(JAVA)).text
    model.script("chat", [search("weather in Busan")])
    await thread.say("What is the weather in Busan?")
    reply = await thread.decide("edit", pages(page(text="Busan is sunny.")), text="Busan today")
    assert (reply.kind, reply.text) == ("answer", "Busan is sunny. [1]")
