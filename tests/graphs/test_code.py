import pytest

from infra.conversations.files import File
from tests.support.assistant import JAVA, ran
from tests.support.model_server import Status

ASK = "Write a program about the Python column limit"
PROGRAM = "import math\n\nprint(math.sqrt(1764))"
PASTED = "run this ```print(x[1])```"
CSV = File(id="f1", name="sales.csv", size=9, preview="month,sum")
CHART = File(id="f2", name="chart.png", size=9)


async def test_the_reply_holds_the_explanation_the_code_and_its_real_output(thread, model):
    model.script("Solution", {"explanation": "It keeps to the limit [1]."})

    request = await thread.say(ASK)
    reply = await thread.decide("approve", ran("42.0\n", files=[CHART]))

    assert (request.action.text, request.attempt) == (PROGRAM, 1)
    assert reply.text == (
        f"It keeps to the limit [1].\n\nI ran this:\n\n```python\n{PROGRAM}\n```\n\n"
        "Output:\n\n```\n42.0\n```"
    )
    assert (reply.sources[0].title, reply.files) == ("Python style", [CHART])
    assert model.of("Solution")[0].material["sandbox"] == "About code."


async def test_an_open_fence_in_the_explanation_does_not_spill_into_the_code(thread, model):
    model.script("Solution", {"explanation": "Like so:\n```", "imports": "", "code": "x[7]"})
    await thread.say(ASK)

    reply = await thread.decide("approve", ran())

    assert reply.text.startswith("Like so:\n```\n```\n\nI ran this:\n\n```python\nx[7]\n```")


async def test_a_syntax_error_goes_back_to_the_model_and_costs_no_card(thread, model):
    model.script("Solution", {"code": "return ("})

    request = await thread.say(ASK)

    assert (request.action.text, request.attempt) == (PROGRAM, 1)
    assert "SyntaxError" in model.of("Solution")[1].text


async def test_each_repair_gets_a_card_and_the_third_failure_is_reported(thread, model):
    model.script("Solution", {"code": "a"}, {"code": "b"}, {"code": "c"})
    await thread.say(ASK)

    second = await thread.decide("approve", ran(error="No module named x", stage="imports"))
    await thread.decide("approve", ran(error="NameError: b"))
    reply = await thread.decide("approve", ran(error="NameError: c"))

    assert (second.attempt, second.failed_text) == (2, "import math\n\na")
    assert "a package is probably missing" in second.failed_with
    assert "No module named x" in model.of("Solution")[1].material["failed"]["error"]
    assert reply.text.endswith("It failed.\n\n```\nNameError: c\n```\n\nI stopped after 3 tries.")


async def test_a_repair_starts_from_the_edit_and_never_returns_to_the_original(thread, model):
    model.script("Solution", {"code": "a"}, {"code": "a"}, {"code": "b"})
    await thread.say(ASK)

    repair = await thread.decide("edit", ran(error="Boom"), text="edited()")

    assert model.of("Solution")[1].material["failed"]["edited_by"] == "Ada"
    assert (repair.failed_text, repair.action.text) == ("edited()", "import math\n\nb")


async def test_a_model_failure_does_not_hide_that_code_ran(thread, model):
    await thread.say(ASK)
    model.always("Solution", Status(500))

    reply = await thread.decide("approve", ran("half\n", error="Boom"))

    assert all(part in reply.text for part in ("I ran this", "half", "Boom", "could not repair"))


async def test_a_rejected_repair_still_reports_the_run(thread):
    await thread.say(ASK)
    await thread.decide("approve", ran(error="Boom"))
    reply = await thread.decide("reject")
    assert reply.text.endswith("Boom\n```\n\nMy repair was not run.\n\nAda rejected the request.")


async def test_a_later_request_builds_on_what_ran_and_its_files(thread, model):
    first = await thread.say("Plot this", files=[CSV])
    await thread.decide("edit", ran(), text="plot('sales.csv')")
    model.script("Solution", {"code": "bars('sales.csv')"})

    second = await thread.say("Now make it a bar chart")

    material = model.of("Solution")[1].material
    assert material["last_program"] == "plot('sales.csv')"
    assert material["files"] == [{"name": "sales.csv", "starts": "month,sum"}]
    assert first.action.files == second.action.files == [CSV]


async def test_without_a_sandbox_the_code_is_shown_and_no_card_is_raised(either):
    del either.executor.tools["code"]
    reply = await either.say(PASTED)
    assert all(part in reply.text for part in ("has not been run", "print(x[1])", "bubblewrap"))


async def test_pasted_code_is_run_as_typed_without_the_model(either, model):
    request = await either.say(PASTED, files=[CSV])
    reply = await either.decide("approve", ran("``` [2]\n"))

    assert (request.action.text, request.action.files) == ("print(x[1])", [CSV])
    assert reply.text.endswith("````\n``` [2]\n````")
    assert model.calls == []
    assert (await either.say("run it again")).action.text == "print(x[1])"


async def test_the_router_can_ask_for_a_run_that_no_rule_saw(thread, model):
    model.script("Route", {"to": "run"})
    assert (await thread.say("What does this print? ```print(1)```")).action.text == "print(1)"


async def test_a_route_to_run_with_nothing_to_run_is_research(thread, model):
    model.script("Route", {"to": "run"})
    assert (await thread.say(JAVA)).kind == "answer"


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
