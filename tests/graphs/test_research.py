from datetime import UTC, datetime

import pytest

from graphs.text.phrases import Phrase
from tests.support.assistant import JAVA, REGATTA, page, pages, search
from tests.support.phrases import words

HANBIT = [search("Hanbit Systems revenue", reason_for_approver="The revenue [1] is missing.")]
REVENUE = "What was the revenue of the company where Kim works?"
LONG_AGO = "2001-01-01"


def rate(*topics, official=(), **more):
    ratings = [
        {"number": number, "topic": topic, "official": number in official}
        for number, topic in enumerate(topics, 1)
    ]
    return {"ratings": ratings, **more}


def offered(model):
    return [source.get("name") for source in model.of("chat")[-1].sources]


async def test_the_card_has_the_shape_of_langchains_middleware(either):
    request = await either.say(REGATTA)

    [interrupt] = (await either.conversation.state()).interrupts
    assert interrupt.value == {
        "action_requests": [
            {"name": "search", "args": {"query": REGATTA}, "description": request.reason}
        ],
        "review_configs": [
            {"action_name": "search", "allowed_decisions": ["approve", "edit", "reject", "respond"]}
        ],
        "requests": [request.model_dump(mode="json")],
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

    [result] = model.of("chat")[-1].results
    assert (result["decision"], result["edited_to"]) == ("edit", "regatta venue")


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
        model.always("chat", [search("regatta")])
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
    assert reply.tried == [words(Phrase.TRIED_DOCUMENTS), words(Phrase.SEARCH_OFF)]


async def test_a_query_past_the_limit_raises_no_card(quoting):
    reply = await quoting.say(f"{REGATTA} " * 20)
    assert words(Phrase.QUERY_TOO_LONG) in reply.text


async def test_the_scope_reaches_the_index(either):
    either.configure(executor=None)
    either.become_guest()
    assert (await either.say(JAVA)).kind == "unknown"


async def test_a_two_step_question_joins_a_document_and_the_right_page(thread, model):
    answer = "Its revenue was 9 billion [2], and Kim works there [1]."
    model.script("chat", HANBIT, answer)
    model.script("Vetting", rate("similar name", "on topic"))

    request = await thread.say(REVENUE)
    reply = await thread.decide(
        "approve", pages(page("https://hanbit-soft.example"), page("https://hanbit.example"))
    )

    assert (request.action.text, request.reason) == (
        "Hanbit Systems revenue",
        "The revenue is missing.",
    )
    assert model.of("Vetting")[0].material["known"] == ["Kim works at Hanbit Systems."]
    assert offered(model) == ["People.md", "hanbit.example"]
    assert reply.text == "Its revenue was 9 billion [1], and Kim works there [2]."
    assert [(each.number, each.kind) for each in reply.sources] == [(1, "web"), (2, "document")]


async def test_after_a_rejection_the_part_that_is_known_is_checked_and_given(thread, model):
    thread.configure(has_experts=True)
    model.script("chat", HANBIT, "Kim works at Hanbit Systems [1]. I could not find its revenue.")
    model.script("Check", {"answers": "part"})
    await thread.say(REVENUE)

    reply = await thread.decide("reject")

    assert (reply.kind, reply.offers_expert) == ("answer", True)
    assert reply.text.split("\n\n") == [
        "Kim works at Hanbit Systems [1]. I could not find its revenue.",
        "Ada rejected the request.",
    ]


async def test_pages_are_dropped_and_ranked_by_domain_date_and_standing(new_thread, model):
    thread = new_thread(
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
    model.script("Vetting", rate("off topic"))
    model.script("chat", [search("one")], [search("two")], [search("three")])
    await thread.say(REGATTA)

    second = await thread.decide("approve", pages(page()))
    reply = await thread.decide("approve", pages())

    assert (second.action.text, reply.kind) == ("two", "unknown")


@pytest.mark.parametrize(
    "check", [{"support": "unsupported"}, {"support": "unclear"}, {"answers": "beside the point"}]
)
async def test_an_answer_that_fails_its_check_is_written_again_with_the_objection(
    thread, model, check
):
    model.script("chat", "It is 120 [1].")
    model.script("Check", check | {"problem": "The source says 100."})

    reply = await thread.say(JAVA)

    assert "The source says 100." in model.of("chat")[1].body["messages"][-1]["content"]
    assert ("100" in reply.text, "120" in reply.text) == (True, False)


@pytest.mark.parametrize(
    ("check", "kind", "label"),
    [
        ({"rests_on": "general knowledge"}, "chat", Phrase.GENERAL_KNOWLEDGE),
        ({"rests_on": "new code"}, "code", Phrase.NEW_CODE),
        ({"answers": "nothing"}, "unknown", None),
        ({"answers": "asks back"}, "question", None),
    ],
)
async def test_the_check_says_what_kind_a_reply_is(thread, model, check, kind, label):
    thread.configure(has_experts=True)
    model.script("chat", "So.")
    model.script("Check", check)

    reply = await thread.say(REGATTA)

    assert (reply.kind, reply.offers_expert) == (kind, kind == "unknown")
    assert reply.text.split("\n\n") == ["So.", *([label.say("en")] if label else [])]


async def test_three_failed_checks_end_in_a_hand_off_without_the_draft(thread, model):
    thread.configure(has_experts=True)
    model.always("Check", {"support": "unsupported"})

    reply = await thread.say(JAVA)

    assert (reply.kind, len(model.of("Check"))) == ("handoff", 3)
    assert "100" not in reply.text
    assert "Wrote 3 answers, and none passed its check." in reply.tried


@pytest.mark.parametrize("answer", ["It is 100 [9].", "It is 100 [0].", "It is 100.", "`a[1]`"])
async def test_an_invented_or_absent_citation_is_never_delivered(thread, model, answer):
    model.always("chat", answer)
    model.always("Check", {"rests_on": "sources"})
    assert (await thread.say(JAVA)).kind in ("failure", "unknown")
    assert len(model.of("chat")) == 3


async def test_a_card_outlives_the_model_that_raised_it(thread):
    await thread.say(REGATTA)
    thread.restart(model_url=None)
    assert words(Phrase.QUOTED_PAGE) in (await thread.decide("approve", pages(page()))).text


async def test_a_card_of_quote_mode_goes_on_with_a_model(quoting, model):
    await quoting.say(REGATTA)
    quoting.restart(model.url)

    reply = await quoting.decide("edit", pages(page()), text="regatta venue")

    assert reply.text == "Busan harbour hosts the 2031 regatta. [1]"
    assert model.of("chat")[0].material["already_decided"][0]["with"] == "regatta venue"


async def test_a_models_rejected_search_gives_way_to_a_quote_once_it_is_gone(thread, model):
    model.script("chat", HANBIT)
    await thread.say("Where does Kim work?")
    thread.restart(model_url=None)
    assert "> Kim works at Hanbit Systems." in (await thread.decide("reject")).text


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

    [attempt] = model.of("chat")
    assert (reply.kind, bool(attempt.body.get("stream"))) == ("answer", shown)
