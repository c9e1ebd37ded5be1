from datetime import UTC, datetime

import pytest

from infra.knowledge.types import Scope
from tests.support.assistant import JAVA, REGATTA, Thread, page, pages

PARTLY = {
    "relevant": [1],
    "coverage": "partly",
    "answer": "Kim works at Hanbit Systems [1].",
    "missing": "Its revenue.",
    "web_query": "Hanbit Systems revenue",
}
REVENUE = "What was the revenue of the company where Kim works?"
LONG_AGO = "2001-01-01"


def rate(*topics, official=(), **more):
    ratings = [
        {"number": number, "topic": topic, "official": number in official}
        for number, topic in enumerate(topics, 1)
    ]
    return {"ratings": ratings, **more}


def offered(model):
    return [source.get("name") for source in model.of("Attempt")[-1].material["sources"]]


async def test_the_card_has_the_shape_of_langchains_middleware(either):
    request = await either.say(REGATTA)

    assert request.reason.startswith("The team's documents do not answer this.")
    assert either.interrupt.value == {
        "action_requests": [
            {"name": "search", "args": {"query": REGATTA}, "description": request.reason}
        ],
        "review_configs": [
            {"action_name": "search", "allowed_decisions": ["approve", "edit", "reject", "respond"]}
        ],
        "request": request.model_dump(mode="json"),
    }


async def test_an_approved_search_is_answered_from_its_pages(either):
    await either.say(REGATTA)
    reply = await either.decide("approve", pages(page()))

    assert "Busan harbour" in reply.text
    assert [(each.kind, each.link) for each in reply.sources] == [
        ("web", "https://sail.example/2031")
    ]


async def test_an_edit_stands_and_the_original_is_not_asked_again(either):
    await either.say(REGATTA)
    reply = await either.decide("edit", pages(), text="regatta venue")
    assert reply.kind == "unknown"


async def test_the_model_is_told_of_an_edit(thread, model):
    await thread.say(REGATTA)
    await thread.decide("edit", pages(page()), text="regatta venue")

    assert model.of("Attempt")[-1].material["searches"] == [
        {"proposed": REGATTA, "decision": "edit", "query": "regatta venue"}
    ]


@pytest.mark.parametrize(
    ("decision", "kind", "said"),
    [
        ("reject", "handoff", r"Ada rejected the request: “See \[1\]”"),
        ("expired", "handoff", "expired"),
        ("withdrawn", "unknown", "withdrawn"),
    ],
)
async def test_a_search_that_is_turned_down_ends_the_turn(either, decision, kind, said):
    either.configure(has_experts=True)
    await either.say(REGATTA)

    reply = await either.decide(decision, note="See [1]")

    assert (reply.kind, reply.sources) == (kind, [])
    assert said in reply.text


@pytest.mark.parametrize("model_uses_it", [True, False])
async def test_a_response_is_credited_to_its_author(either, model, model_uses_it):
    if not model_uses_it:
        model.always("Attempt", {"coverage": "none", "answer": "", "web_query": "regatta"})
    await either.say(REGATTA)

    reply = await either.decide("respond", note="It is Busan.")

    assert "It is Busan." in reply.text
    assert [(source.kind, source.title) for source in reply.sources] == [("person", "Ada")]


async def test_a_broken_search_is_a_failure_that_says_why(either):
    await either.say(REGATTA)
    reply = await either.decide("approve", run="failed", note="The search service is busy.")

    assert reply.kind == "failure"
    assert "The search service is busy." in reply.text


@pytest.mark.parametrize(("has_experts", "kind"), [(True, "handoff"), (False, "unknown")])
async def test_without_a_search_tool_no_card_is_raised(either, has_experts, kind):
    del either.executor.tools["search"]
    either.configure(has_experts=has_experts)

    reply = await either.say(REGATTA)

    assert (reply.kind, reply.question) == (kind, REGATTA)
    assert reply.tried == ["Searched the team's documents.", "Web search is off here."]


async def test_a_query_past_the_limit_raises_no_card(either):
    reply = await either.say(f"{REGATTA} " * 20)
    assert "too long for a web search" in reply.text


async def test_the_scope_reaches_the_index(either):
    either.configure(executor=None)
    assert (await either.say(JAVA, scope=Scope(members=False))).kind == "unknown"


async def test_the_documents_get_a_second_try_in_other_words(thread, model):
    model.script("Attempt", {"other_words": "Java column limit"})
    model.script("Route", {"question": "How wide may Java lines be?"})
    model.script("Attempt", {"coverage": "enough", "answer": "100 [1]."})

    reply = await thread.say("How wide may lines be?")

    assert thread.index.queries[1:] == ["How wide may Java lines be?", "Java column limit"]
    assert reply.sources[0].title == "Java style"


async def test_a_second_try_that_finds_nothing_new_costs_no_model_call(thread, model):
    model.script("Attempt", {"other_words": "yacht race venue"})
    await thread.say(REGATTA)
    assert (len(thread.index.queries), len(model.of("Attempt"))) == (2, 1)


async def test_a_two_step_question_joins_a_document_and_the_right_page(thread, model):
    answer = "Its revenue was 9 billion [2], and Kim works there [1]."
    model.script("Attempt", PARTLY, {"coverage": "enough", "answer": answer})
    model.script("Vetting", rate("similar name", "on topic"))

    request = await thread.say(REVENUE)
    reply = await thread.decide(
        "approve", pages(page("https://hanbit-soft.example"), page("https://hanbit.example"))
    )

    assert request.action.text == "Hanbit Systems revenue"
    assert model.of("Vetting")[0].material["known"] == ["Kim works at Hanbit Systems."]
    assert offered(model) == ["People.md", "hanbit.example"]
    assert reply.text == "Its revenue was 9 billion [1], and Kim works there [2]."
    assert [(each.number, each.kind) for each in reply.sources] == [(1, "web"), (2, "document")]


async def test_after_a_rejection_the_part_that_is_known_is_checked_and_given(thread, model):
    model.script("Attempt", PARTLY)
    await thread.say(REVENUE)

    reply = await thread.decide("reject")

    assert len(model.of("Check")) == 1
    assert reply.text.split("\n\n") == [
        "Kim works at Hanbit Systems [1].",
        "What I could not find: Its revenue.",
        "Ada rejected the request.",
    ]


async def test_pages_are_dropped_and_ranked_by_domain_date_and_standing(model):
    thread = Thread(
        model.url, web_allow=("*.trusted.example",), web_deny=("https://Spam.example/",)
    )
    model.script(
        "Vetting", rate(*["on topic"] * 6, "off topic", official=[3], about_the_present=True)
    )
    await thread.say(REGATTA)

    await thread.decide(
        "approve",
        pages(
            page("https://www.spam.example./a"),
            page("https://notspam.example"),
            page("https://fresh.example", published=datetime.now(UTC).date()),
            page("https://official.example"),
            page("https://news.trusted.example"),
            page("https://stale.example", published=LONG_AGO),
            page("https://port.go.kr", score=-1),
            page("https://other.example"),
        ),
    )

    assert offered(model) == [
        "news.trusted.example",
        "official.example",
        "port.go.kr",
        "fresh.example",
        "notspam.example",
    ]


@pytest.mark.parametrize(("when", "kind"), [("", "answer"), (" now", "unknown")])
async def test_an_old_page_is_dropped_only_for_a_question_about_the_present(quoting, when, kind):
    await quoting.say(f"Which harbour hosts the regatta{when}?")
    assert (await quoting.decide("approve", pages(page(published=LONG_AGO)))).kind == kind


async def test_useless_pages_earn_one_better_query_and_no_third(thread, model):
    model.script("Vetting", rate("off topic", better_query="two"), rate(better_query="three"))
    await thread.say(REGATTA)

    second = await thread.decide("approve", pages(page()))
    reply = await thread.decide("approve", pages())

    assert (second.action.text, reply.kind) == ("two", "unknown")


async def test_an_unsupported_answer_is_written_again_with_the_objection(thread, model):
    model.script("Attempt", {"answer": "It is 120 [1]."})
    model.script("Check", {"support": "unsupported", "problem": "The source says 100."})

    reply = await thread.say(JAVA)

    assert model.of("Attempt")[1].material["objection"] == "The source says 100."
    assert "100" in reply.text
    assert len(thread.index.queries) == 1


@pytest.mark.parametrize(
    ("check", "question"),
    [({"support": "unclear"}, JAVA), ({"answers_question": False}, "Java column limit?")],
)
async def test_an_unclear_or_evasive_answer_leads_to_another_retrieval(
    thread, model, check, question
):
    model.script("Check", check | {"better_question": "Java column limit?"})

    reply = await thread.say(JAVA)

    assert thread.index.queries == [JAVA, "Java column limit?"]
    assert (reply.kind, reply.question) == ("answer", question)


async def test_three_failed_checks_end_in_a_hand_off_without_the_draft(thread, model):
    thread.configure(has_experts=True)
    model.always("Check", {"support": "unsupported"})

    reply = await thread.say(JAVA)

    assert (reply.kind, len(model.of("Check"))) == ("handoff", 3)
    assert "100" not in reply.text
    assert "Wrote 3 answers, and none passed its check." in reply.tried


@pytest.mark.parametrize("answer", ["It is 100 [9].", "It is 100 [0].", "It is 100.", "`a[1]`"])
async def test_an_invented_or_absent_citation_is_never_delivered(thread, model, answer):
    model.always("Attempt", {"answer": answer})
    assert ((await thread.say(JAVA)).kind, len(model.of("Attempt"))) == ("failure", 3)


async def test_a_card_outlives_the_model_that_raised_it(thread):
    await thread.say(REGATTA)
    thread.restart(model_url=None)
    assert (await thread.decide("approve", pages(page()))).text.startswith("Quoted from the web")


async def test_a_draft_that_no_model_can_check_gives_way_to_a_quote(thread, model):
    model.script("Attempt", PARTLY | {"answer": "Kim is the boss [1]."})
    await thread.say(REVENUE)
    thread.restart(model_url=None)

    reply = await thread.decide("reject")

    assert "boss" not in reply.text
    assert "> Kim works at Hanbit Systems." in reply.text


@pytest.mark.parametrize("gone", ["tool", "executor"])
async def test_a_card_outlives_its_tool(either, gone):
    await either.say(REGATTA)
    either.executor.tools.clear()
    if gone == "executor":
        either.configure(executor=None)
    assert (await either.decide("approve", run="failed")).kind in ("failure", "unknown")


@pytest.mark.parametrize("shown", [True, False])
async def test_an_answer_is_streamed_only_where_a_draft_can_be_shown(thread, model, shown):
    thread.configure(shows_drafts=shown)

    reply = await thread.say(JAVA)

    [attempt] = model.of("Attempt")
    assert (reply.kind, bool(attempt.body.get("stream"))) == ("answer", shown)
