"""Choosing what the model reads, and looking again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphs.text.phrases import Phrase
from infra.approvals.types import Result
from infra.knowledge.search.selection import Contents, Selection
from infra.limits import LOOKUPS_PER_TURN, TRIES_PER_TURN
from tests.support.assistant import JAVA, REGATTA, search, spec

PASSAGES = st.lists(
    st.tuples(st.sampled_from(["", "A", "A › B", "C"]), st.integers(1, 1_500)), min_size=1
)


@given(PASSAGES, st.integers(0, 20_000), st.data())
def test_a_selection_keeps_to_its_budget_and_takes_a_document_that_fits(passages, room, data):
    places, sizes = map(list, zip(*passages, strict=True))
    ids = list(range(len(passages)))
    outline = Contents(1, 10, ids, places, sizes)
    whole = outline.cost(range(len(ids)))
    selection = Selection([outline], room)

    selection.read_on(data.draw(st.lists(st.sampled_from(ids), max_size=2)), 0.75)
    selection.add_hits(data.draw(st.lists(st.sampled_from(ids), min_size=1, unique=True)))

    assert sum(sizes[index] for index in outline.chosen) <= room
    assert whole * 2 > room or outline.chosen == {*ids}


def again(*queries, **more):
    return ("search_documents", {"queries": queries, **more})


async def test_the_model_judges_its_passages_and_looks_again_in_other_words(thread, model):
    model.script("chat", [again("연차 휴가", "Kim", helpful=[1])], "100 [1], and 15 days [3].")

    reply = await thread.say(JAVA)

    first, second = model.of("chat")
    assert thread.index.queries[1:] == ["연차 휴가", "Kim"]
    assert first.material["document_languages"] == ["en", "ko"]
    assert [source["title"] for source in first.sources] == ["Java style", "Python style"]
    assert [(each["number"], each["title"]) for each in second.sources] == [
        (1, "Java style"),
        (3, "휴가 규정"),
        (4, "People"),
    ]
    assert [source.title for source in reply.sources] == ["Java style", "휴가 규정"]


async def test_lookups_are_bounded_and_the_model_is_told_what_it_has_left(thread, model):
    thread.configure(has_experts=True)
    model.always("chat", [again("yacht")])

    reply = await thread.say(REGATTA)

    told = [each["left"]["lookups"] for each in model.of("chat")[-1].results if "left" in each]
    assert [model.calls[0].material["left"]["lookups"], *told] == [6, 5, 4, 3, 2, 1, 0]
    assert (reply.kind, len(model.calls)) == ("handoff", LOOKUPS_PER_TURN + TRIES_PER_TURN)
    assert Phrase.TRIED_REWORDING.say("en") in reply.tried


@pytest.mark.parametrize(("query", "cards"), [("Java limit", 0), ("yacht", 1)])
async def test_the_web_waits_for_a_second_look_at_the_documents(thread, model, query, cards):
    model.script("chat", [search(REGATTA), again(query)], "100 [1].")
    await thread.say(REGATTA)
    assert (len(thread.cards), len(model.of("chat"))) == (cards, 2 - cards)


async def test_what_is_shown_keeps_to_the_budget_however_much_is_brought(new_thread, model):
    thread = new_thread(model.url, context_tokens=2_000)
    thread.index.documents = {f"Regatta {n}": f"The regatta, part {n}. " * 40 for n in range(20)}
    thread.executor.tools["log"] = spec("log", "day")
    model.script("chat", *([("log", {"day": day})] for day in "123"), "Calm. [1]")
    await thread.say(REGATTA)

    for day in "123":
        reply = await thread.decide("approve", Result(text=f"Day {day} was calm. " * 2_000))

    assert all(sum(len(s["text"]) for s in call.sources) <= 8_000 for call in model.of("chat"))
    assert "Day 3" in model.of("chat")[-1].text
    assert Phrase.PART_READ.say("en", title="log") in reply.text


async def test_the_checker_gets_what_was_cited_and_what_might_contradict_it(thread, model):
    filler = {
        f"Supplier {n}": " ".join(f"Supplier {n} accepts order {n}{k} by post." for k in range(20))
        for n in range(12)
    }
    steps = [("Ask", "Ask before you accept a gift."), ("Log", "Then log it.")]
    thread.index.documents = {
        "Gifts 2019": "You may accept a gift worth up to $50 from a supplier.",
        **filler,
        "Presents": "From 2026, you may accept a present from a supplier up to $25.",
        "How to": steps,
    }

    def in_korean(call):
        numbers = {source["text"]: source["number"] for source in reversed(call.sources)}
        old = numbers[thread.index.documents["Gifts 2019"]]
        return f"한도는 오십 달러입니다 [{old}]. 먼저 물어보세요 [{numbers[steps[0][1]]}]."

    model.script("chat", in_korean)
    await thread.say("Can I accept a gift from a supplier?")

    [draft], [check] = model.of("chat"), model.of("Check")
    assert all(text in check.text for text in ("$50", "$25"))
    assert check.material["uncited_sections"] == ["Log"]
    assert len(str(check.sources)) < len(str(draft.sources)) / 2


async def test_a_follow_up_is_given_the_passages_that_the_last_answer_cited(thread, model):
    model.script("chat", [again("Kim")], "Hanbit [1].", "한빛 [1].")
    model.script("Check", {"question": "Whom do they serve?"})
    await thread.say("Whom do they serve?")
    assert (await thread.say("In Korean, please")).sources[0].title == "People"


async def test_general_knowledge_that_speaks_for_the_company_is_not_sent(thread, model):
    model.script("chat", "We always sail from Busan.")
    model.script("Check", {"support": "unsupported"})
    assert (await thread.say(REGATTA)).action.text == REGATTA


async def test_a_guest_gets_nothing_of_what_a_member_was_told(thread, model):
    await thread.say(JAVA)
    model.calls.clear()
    thread.become_guest()
    await thread.say("Tell me a joke about it")
    assert not any("100" in call.text for call in model.calls)


@pytest.mark.parametrize(("question", "sources"), [("error PAY-5031 gateway", 4), ("error", 12)])
async def test_a_clear_best_hit_brings_few_others(thread, model, question, sources):
    thread.index.documents = {f"Note {n}": f"An error of kind {n}." for n in range(11)}
    thread.index.documents["Payments"] = "The error PAY-5031 means that the gateway is down."
    await thread.say(question)
    assert len(model.of("chat")[0].sources) == sources
