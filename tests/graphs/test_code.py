import pytest

from graphs.text.phrases import Phrase
from infra.conversations.files import File
from tests.support.assistant import program, ran
from tests.support.model.defaults import PROGRAM
from tests.support.model.server import Status
from tests.support.phrases import words

ASK = "Write a program about the Python column limit"
PASTED = "run this ```print(x[1])```"
CSV = File(id="f1", name="sales.csv", size=9, preview="month,sum")
CHART = File(id="f2", name="chart.png", size=9)


async def test_the_reply_is_a_sentence_that_cites_the_output_with_the_chart(thread, model):
    model.script("chat", program(PROGRAM), "It is 42 [3].", "Half of 42 [1] is 21.")

    request = await thread.say(ASK)
    reply = await thread.decide("approve", ran("42.0\n", files=[CHART]))
    later = await thread.say("And half of that?")

    assert (request.action.text, request.attempt) == (PROGRAM, 1)
    assert (reply.kind, reply.text, reply.files) == ("code", "It is 42 [1].", [CHART])
    assert reply.sources[0].title == later.sources[0].title == Phrase.PROGRAM_OUTPUT.say("en")
    assert [call.sources[0]["text"] for call in model.of("Check")] == ["42.0\n"] * 2
    assert len(thread.cards) == 1


async def test_a_syntax_error_goes_back_to_the_model_and_costs_no_card(thread, model):
    model.script("chat", program("return ("), program(PROGRAM))

    request = await thread.say(ASK)

    assert (request.action.text, request.attempt) == (PROGRAM, 1)
    assert "SyntaxError" in model.of("chat")[1].text


async def test_each_repair_gets_a_card_and_the_third_failure_is_reported(thread, model):
    model.script("chat", *map(program, "abc"))
    await thread.say(ASK)

    second = await thread.decide("approve", ran(error="No module named x", stage="imports"))
    await thread.decide("approve", ran(error="NameError: b"))
    reply = await thread.decide("approve", ran(error="NameError: c"))

    assert (second.attempt, second.failed_text) == (2, "a")
    assert Phrase.IMPORT_FAILED.say("en") in second.failed_with
    assert "No module named x" in model.of("chat")[1].text
    assert reply.text.endswith(f"NameError: c\n```\n\n{Phrase.OUT_OF_TRIES.say('en', count=3)}")


async def test_a_repair_starts_from_the_edit_and_never_returns_to_the_original(thread, model):
    model.script("chat", *map(program, "aab"))
    await thread.say(ASK)

    repair = await thread.decide("edit", ran(error="Boom"), text="edited()")

    assert model.of("chat")[1].results[0]["edited_to"] == "edited()"
    assert (repair.failed_text, repair.action.text) == ("edited()", "b")


async def test_a_model_failure_does_not_hide_that_code_ran(thread, model):
    await thread.say(ASK)
    model.always("chat", Status(500))

    reply = await thread.decide("approve", ran("half\n", error="Boom"))

    assert reply.kind == "failure"
    assert all(part in reply.text for part in (PROGRAM, "half", "Boom"))


async def test_a_rejected_repair_still_reports_the_run(thread, model):
    await thread.say(ASK)
    await thread.decide("approve", ran(error="Boom"))
    model.script("chat", [("ask_a_person", {"why": "not found"})])
    reply = await thread.decide("reject")
    assert all(part in reply.text for part in ("Boom", Phrase.REJECTED.say("en", name="Ada")))


async def test_a_later_request_builds_on_what_ran_and_its_files(thread, model):
    first = await thread.say("Plot this", files=[CSV])
    await thread.decide("edit", ran("ok"), text="plot('sales.csv')")
    model.script("chat", program("bars('sales.csv')"))

    second = await thread.say("Now make it a bar chart")

    material = model.of("chat")[-1].material
    assert material["last_program"] == "plot('sales.csv')"
    assert {"name": "sales.csv", "starts": "month,sum"} in material["files"]
    assert first.action.files == second.action.files == [CSV]


async def test_without_a_sandbox_the_code_is_shown_and_no_card_is_raised(either):
    del either.executor.tools["code"]
    reply = await either.say(PASTED)
    assert all(part in reply.text for part in (words(Phrase.NOT_RUN), "print(x[1])", "bubblewrap"))


async def test_pasted_code_is_run_as_typed_without_the_model(either, model):
    request = await either.say(PASTED, files=[CSV])
    reply = await either.decide("approve", ran("``` [2]\n"))

    assert (request.action.text, request.action.files) == ("print(x[1])", [CSV])
    assert reply.text.endswith("````\n``` [2]\n````")
    assert model.calls == []
    assert (await either.say("run it again")).action.text == "print(x[1])"


async def test_pasted_code_that_fails_is_repaired_by_the_model(thread, model):
    await thread.say(PASTED)
    repair = await thread.decide("approve", ran(error="NameError: x"))

    assert (repair.attempt, repair.failed_text) == (2, "print(x[1])")
    assert "NameError: x" in model.calls[0].text
    assert (await thread.decide("approve", ran("42"))).text == "42 [1]"


async def test_the_output_of_pasted_code_stays_in_the_thread(thread, model):
    await thread.say(PASTED)
    await thread.decide("approve", ran("42"))
    model.script("chat", "It is even [1].")
    assert (await thread.say("Is that even?")).kind == "answer"


async def test_pasted_code_that_does_not_compile_is_never_put_on_a_card(quoting, thread):
    assert "SyntaxError" in (await quoting.say("run ```print(```")).text

    repair = await thread.say("run ```print(```")
    assert (repair.failed_text, repair.action.text[:11]) == ("print(", "import math")


async def test_pasted_code_past_the_limit_is_refused(either):
    reply = await either.say(f"run ```{'#' * 20_001}```")
    assert reply.text == "I cannot run this. The code has 20,001 characters, of 20,000 allowed."


@pytest.mark.parametrize(
    ("decision", "fields", "kind", "said"),
    [
        ("reject", {}, "code", "has not been run"),
        ("expired", {}, "code", "expired"),
        ("withdrawn", {}, "code", "withdrawn"),
        ("respond", {"note": "It prints 3."}, "code", "Quoted from Ada [1]:\n\n> It prints 3."),
        ("approve", {"run": "interrupted"}, "failure", "needs a new approval"),
        ("approve", {"run": "failed", "note": "No space."}, "failure", "No space."),
    ],
)
async def test_code_with_no_result_says_so(either, decision, fields, kind, said):
    await either.say(PASTED)
    reply = await either.decide(decision, **fields)

    assert reply.kind == kind
    assert said in reply.text
    assert "I ran" not in reply.text


async def test_the_limit_that_was_hit_is_named_and_long_output_is_cut_visibly(quoting):
    await quoting.say(PASTED)
    result = ran("x" * 9_000, ok=False, limit="time", limit_note="the time limit of 30 seconds")

    reply = await quoting.decide("approve", result)

    assert "1,000 characters in the middle are left out" in reply.text
    assert reply.text.endswith("It was stopped at the time limit of 30 seconds.")


async def test_a_code_card_outlives_the_model(thread):
    await thread.say(ASK)
    thread.restart(model_url=None)
    assert "Boom" in (await thread.decide("approve", ran(error="Boom"))).text
