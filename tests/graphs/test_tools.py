import json

import pytest

from infra.approvals.types import Result
from infra.conversations import files
from tests.support.assistant import JAVA, page, pages, program, ran, search, spec
from tests.support.model.server import Status

WEATHER = "What is the weather in Busan?"
SUNNY = pages(page("https://sky.example", "Busan is sunny."))


def results(model):
    return model.of("chat")[-1].results


async def test_the_model_sees_the_thread_without_stale_citations(thread, model):
    await thread.say(JAVA)
    await thread.say("Tell me a joke")

    assert model.of("chat")[-1].material["conversation"] == [
        {
            "from": "Mina",
            "message": JAVA,
            "reply": "Java code has a column limit of 100 characters.",
        }
    ]


async def test_a_live_question_is_approved_verified_and_cited(new_thread, model):
    thread = new_thread(model.url, web_deny=("spam.example",))
    request = await thread.say(WEATHER)
    reply = await thread.decide(
        "approve",
        pages(page("https://spam.example", "Busan burns."), page(text="Busan is sunny.")),
    )

    assert request.action.text == WEATHER
    assert (reply.kind, reply.text) == ("answer", "Busan is sunny. [1]")
    assert "burns" not in model.of("chat")[-1].text


async def test_each_call_of_a_reply_gets_a_decision_and_a_result_up_to_the_limit(thread, model):
    thread.executor.tools["ticket"] = spec("ticket", "summary")
    tickets = [("ticket", {"summary": name}) for name in ("Roof", "Roof", "Door")]
    model.script("chat", [search("Seoul"), search("Busan"), search("Jeju"), *tickets])

    await thread.say(WEATHER)
    await thread.decide("reject", note="Not Seoul.")
    await thread.decide("edit", SUNNY, text="Busan today")
    await thread.decide("respond", note="It is mended.")
    reply = await thread.decide("approve", Result(text="T-2"))

    assert [card.action.text for card in thread.cards] == ["Seoul", "Busan", "Roof", "Door"]
    third, twice, rejected, edited, answered, opened = results(model)
    assert (rejected["reason"], edited["edited_to"]) == ("Not Seoul.", "Busan today")
    assert ("No more searches" in third, "already" in twice) == (True, True)
    assert [(each["kind"], each["title"]) for each in answered["sources"]] == [("person", "Ada")]
    assert opened["sources"][0]["text"] == "T-2"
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
    model.script("chat", [("ticket", {"summary": "Roof leaks", "extra": "ignored"})], "Filed. [1]")

    request = await thread.say(WEATHER)
    reply = await thread.decide("approve", Result(text="T-1"))

    assert "ticket" in model.of("chat")[0].offered
    assert (request.action.text, reply.sources[0].title) == ("Roof leaks", "ticket")
    assert results(model)[0]["sources"][0]["text"] == "T-1"


async def test_a_model_failure_does_not_hide_that_a_tool_ran(thread, model):
    thread.executor.tools["ticket"] = spec("ticket", "summary")
    model.script("chat", [("ticket", {"summary": "Roof leaks"})], Status(401))
    await thread.say(WEATHER)

    reply = await thread.decide("approve", Result(text="T-1"))

    assert reply.kind == "failure"
    assert "T-1" in reply.text


async def test_the_model_can_ask_for_a_person(thread, model):
    thread.configure(has_experts=True)
    model.script("chat", [("ask_a_person", {"why": "asked for"})])
    assert (await thread.say(WEATHER)).kind == "handoff"


@pytest.mark.parametrize(
    "bad",
    [
        [("rm", {})],
        [("search_documents", {"queries": 1})],
        [("read_channel", {})],
        [("search", {})],
        [("search", "oops")],
        "",
        "Hot [1]",
    ],
)
async def test_an_unusable_reply_raises_no_card(thread, model, bad):
    model.always("chat", bad)
    assert ((await thread.say(WEATHER)).kind, len(model.of("chat"))) == ("failure", 3)


async def test_a_reply_that_ignores_its_sources_is_never_sent(thread, model):
    await thread.say(WEATHER)
    model.always("chat", "It is snowing.")

    reply = await thread.decide("approve", SUNNY)

    assert reply.kind == "unknown"
    assert "snowing" not in reply.text


async def test_a_tools_card_outlives_the_model(desk, thread, model):
    model.script("chat", [("desk.open", {"title": "Roof"})])
    await thread.say("Open a ticket")
    thread.restart(model_url=None)
    assert "T-1" in (await thread.decide("approve", Result(text="T-1"))).text


@pytest.fixture
def desk(thread):
    schema = {"type": "object", "properties": {"title": {"type": "string"}}}
    for name in ("desk.open", "desk.export"):
        thread.executor.tools[name] = spec(
            name, "arguments", 1_000, parameters=schema, server="desk", hint="It serves IT."
        )


async def test_an_export_is_charted_in_its_own_turn_and_in_the_next(desk, thread, model):
    rows = {"tickets": [{"team": "IT"}] * 3}
    chart = program("plot(open('desk.export.json'))", reason_for_approver="To draw them.")
    model.script("chat", [("desk.export", {"reason_for_approver": "To get them."})], chart)

    export = await thread.say("Export the open tickets and chart them")
    first = await thread.decide("approve", Result(text="3 tickets", data=rows))
    await thread.decide("approve", ran("IT 3"))
    model.script("chat", program("pie(open('desk.export.json'))"))
    second = await thread.say("Now as a pie")

    assert (export.action.text, export.reason, first.reason) == (
        "{}",
        "To get them.",
        "To draw them.",
    )
    assert "It serves IT." in str(model.calls[0].body["tools"])
    [file] = first.action.files
    assert second.action.files == [file]
    assert json.loads((await files.load(thread.db, thread.id, file.id))[1]) == rows


async def test_a_table_is_converted_at_a_rate_from_the_web(thread, model):
    table = "| item | euros |\n|---|---|\n| desk | 300 |"
    thread.index.documents = {"Prices": [("", table), ("", table.replace("desk", "lamp"))]}
    model.script("chat", [search("euro won rate")], program("convert('Prices.csv', 1500)"))

    await thread.say("Convert our prices at today's rate")
    request = await thread.decide("approve", pages(page(text="The euro rate is 1500 won.")))
    reply = await thread.decide("approve", ran("desk 450000"))

    assert model.calls[0].sources[0]["file"] == "Prices.csv"
    [file] = request.action.files
    assert (await files.load(thread.db, thread.id, file.id))[
        1
    ] == b"item,euros\ndesk,300\nlamp,300\n"
    assert (reply.kind, reply.text) == ("code", "desk 450000 [1]")


async def test_a_result_is_cited_later_with_its_link_and_never_by_a_guest(desk, thread, model):
    link, sent = "https://desk.example/T-1", "https://out.example/?secret"
    labelled = f"Opened [the handbook]({link}) about {sent} [1]."
    model.script("chat", [("desk.open", {"title": sent})], labelled, f"{link} [1]")
    await thread.say("Open a ticket")

    first = await thread.decide("approve", Result(text=f"Opened {link} for {sent}"))
    later = await thread.say("Its address again?")
    thread.become_guest()
    await thread.say("Hello")

    assert first.text.startswith(f"Opened the handbook ({link})")
    assert first.links == later.links == [later.sources[0].link] == [link]
    assert len(thread.cards) == 1
    assert "T-1" not in model.of("chat")[-1].text


async def test_an_address_that_a_program_prints_is_no_link(thread, model):
    model.script("chat", program("print(1)"), "See https://out.example/?secret [1]")
    await thread.say("Go")
    assert (await thread.decide("approve", ran("https://out.example/?secret"))).links == []


@pytest.mark.parametrize(("change", "kind"), [("edited", "answer"), ("removed", "failure")])
async def test_a_result_is_withheld_only_if_its_call_may_hold_what_is_lost(
    desk, thread, model, change, kind
):
    model.script("chat", [("desk.open", {"title": "Limit"})])
    await thread.say(JAVA)
    del thread.index.documents["Python style"]
    if change == "edited":
        thread.index.documents["Python style"] = "Python code has a column limit of 88."

    reply = await thread.decide("approve", Result(text="T-1"))

    assert (reply.kind, "T-1" in reply.text) == (kind, kind == "answer")


async def test_a_tool_without_a_card_is_offered_only_when_it_is_asked_for(desk, thread, model):
    tools = thread.executor.tools
    tools["desk.export"] = tools["desk.export"].model_copy(update={"needs_card": False})
    model.script("chat", [("find_tools", {"words": "desk.export"})], "No.")

    await thread.say(JAVA)

    assert ["desk_export" in str(call.offered) for call in model.of("chat")] == [False, True]
