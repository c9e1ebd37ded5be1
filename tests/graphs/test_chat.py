import json

import pytest

from infra.approvals.types import Result
from tests.support.assistant import JAVA, Thread, page, pages, spec
from tests.support.model_server import Status

WEATHER = "What is the weather in Busan?"
SUNNY = pages(page("https://sky.example", "Busan is sunny."))


def search(query):
    return ("search", {"query": query})


def results(model):
    messages = model.of("chat")[-1].body["messages"]
    return [each["content"] for each in messages if each["role"] == "tool"]


async def test_chat_sees_the_thread_without_stale_citations(thread, model):
    await thread.say(JAVA)
    await thread.say("Tell me a joke")

    assert [each["content"] for each in model.of("chat")[0].body["messages"][1:]] == [
        f"Mina: {JAVA}",
        "Java code has a column limit of 100 characters.",
        "Mina: Tell me a joke",
    ]


async def test_a_live_question_is_approved_verified_and_cited(model):
    thread = Thread(model.url, web_deny=("spam.example",))
    request = await thread.say(WEATHER)
    reply = await thread.decide(
        "approve",
        pages(page("https://spam.example", "Busan burns."), page(text="Busan is sunny.")),
    )

    assert request.action.text == WEATHER
    assert (reply.kind, reply.text) == ("answer", "Busan is sunny. [1]")
    assert "burns" not in model.of("chat")[-1].text


async def test_each_call_of_a_reply_gets_a_card_and_a_result_up_to_the_limit(thread, model):
    model.script("chat", [search("Seoul"), search("Busan"), search("Jeju"), search("Daegu")])

    await thread.say(WEATHER)
    await thread.decide("reject", note="Not Seoul.")
    await thread.decide("edit", SUNNY, text="Busan today")
    reply = await thread.decide("respond", note="Jeju is windy.")

    assert [card.action.text for card in thread.cards] == ["Seoul", "Busan", "Jeju"]
    rejected, edited, answered, refused = results(model)
    assert json.loads(rejected)["reason"] == "Not Seoul."
    assert json.loads(edited)["edited_to"] == "Busan today"
    assert json.loads(answered)["sources"][0] | {"text": ""} == {
        "number": 2,
        "kind": "person",
        "title": "Ada",
        "text": "",
    }
    assert refused == "No more requests can be made in this turn."
    assert "Ada rejected" in reply.text


@pytest.mark.parametrize("decision", ["reject", "expired", "withdrawn"])
async def test_a_model_that_keeps_asking_gets_no_second_card(thread, model, decision):
    model.always("chat", lambda call: [search(f"Busan {len(model.calls)}")])
    await thread.say(WEATHER)
    assert (await thread.decide(decision)).kind == "unknown"


async def test_the_original_is_not_asked_again_after_an_edit(thread, model):
    model.script("chat", [search("secret")], [search("secret")])
    await thread.say(WEATHER)
    assert (await thread.decide("edit", SUNNY, text="Busan")).kind == "answer"


async def test_an_argument_past_its_limit_goes_back_to_the_model(thread, model):
    model.script("chat", [search("x" * 401)])
    await thread.say(WEATHER)
    assert (thread.cards, results(model)) == ([], ["The query has 401 characters, of 400 allowed."])


async def test_a_new_tool_is_offered_from_its_spec_alone(thread, model):
    thread.executor.tools["ticket"] = spec("ticket", "summary")
    model.script("chat", [("ticket", {"summary": "Roof leaks", "extra": "ignored"})], "Filed.")

    request = await thread.say(WEATHER)
    reply = await thread.decide("approve", Result(text="T-1"))

    offered = [tool["function"]["name"] for tool in model.of("chat")[0].body["tools"]]
    assert offered == ["search", "ticket", "ask_a_person"]
    assert (request.action.text, reply.text) == ("Roof leaks", "Filed.")
    assert json.loads(results(model)[0])["result"] == "T-1"


async def test_a_model_failure_does_not_hide_that_a_tool_ran(thread, model):
    thread.executor.tools["ticket"] = spec("ticket", "summary")
    model.script("chat", [("ticket", {"summary": "Roof leaks"})], Status(401))
    await thread.say(WEATHER)

    reply = await thread.decide("approve", Result(text="T-1"))

    assert reply.kind == "failure"
    assert "T-1" in reply.text


async def test_the_model_can_ask_for_a_person(thread, model):
    thread.configure(has_experts=True)
    model.script("chat", [("ask_a_person", {})])
    assert (await thread.say(WEATHER)).kind == "handoff"


@pytest.mark.parametrize(
    "bad",
    [
        [("rm", {})],
        [("code", {"code": "1"})],
        [("search", {})],
        [("search", "oops")],
        "",
        "Hot [1]",
    ],
)
async def test_an_unusable_reply_raises_no_card(thread, model, bad):
    model.always("chat", bad)
    assert ((await thread.say(WEATHER)).kind, len(model.of("chat"))) == ("failure", 3)


async def test_a_fact_about_the_company_is_passed_to_research(thread, model):
    model.script("Route", {"to": "chat"})
    model.script("chat", "It is 120.")
    model.script("Audit", {"needs_documents": True})

    reply = await thread.say(JAVA)

    assert (reply.kind, reply.sources[0].title) == ("answer", "Java style")
    assert "120" not in reply.text


async def test_a_reply_that_ignores_its_sources_is_never_sent(thread, model):
    await thread.say(WEATHER)
    model.always("chat", "It is snowing.")

    reply = await thread.decide("approve", SUNNY)

    assert reply.kind == "unknown"
    assert "snowing" not in reply.text


async def test_a_chat_card_outlives_the_model(thread):
    await thread.say(WEATHER)
    thread.restart(model_url=None)
    assert "> Busan is sunny." in (await thread.decide("approve", SUNNY)).text
