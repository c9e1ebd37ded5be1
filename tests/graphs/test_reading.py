"""Choosing what the model reads, and looking again."""

from hypothesis import given
from hypothesis import strategies as st

from infra.knowledge.search.selection import Contents, Selection
from infra.knowledge.types import Scope
from tests.support.assistant import JAVA, REGATTA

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


async def test_the_model_looks_again_in_the_documents_language_and_only_once(thread, model):
    again = {
        "coverage": "none",
        "answer": "",
        "web_query": "",
        "queries": ["연차 휴가", "vacation"],
    }
    model.always("Attempt", again)

    reply = await thread.say("How much time off is there?")

    assert thread.index.queries[1:] == again["queries"]
    assert "연차 휴가는 매년 15일입니다." in model.of("Attempt")[-1].text
    assert (reply.kind, len(model.of("Attempt"))) == ("unknown", 2)


async def test_nothing_is_counted_where_no_program_can_run(thread, model):
    del thread.executor.tools["code"]
    model.script("Attempt", {"answer": "There are 77 [1].", "needs_program": True})
    assert "77" not in (await thread.say(JAVA)).text


async def test_general_knowledge_that_speaks_for_the_company_is_not_sent(thread, model):
    model.script("Attempt", {"general_answer": "We always sail from Busan."})
    model.script("Check", {"support": "unsupported"})
    assert (await thread.say(REGATTA)).action.text == REGATTA


async def test_a_guest_gets_nothing_of_what_a_member_was_told(thread, model):
    await thread.say(JAVA)
    model.calls.clear()
    await thread.say("Tell me a joke about it", scope=Scope(members=False))
    assert not any("100" in call.text for call in model.calls)


async def test_a_topic_that_only_the_router_saw_is_not_said_to_be_unread(thread, model):
    thread.configure(has_experts=True, sensitive_topics=("refunds",))
    model.script("Route", {"question": "Can I get a refund?"})
    reply = await thread.say("Can I have my money back?")
    assert reply.tried == ["This topic goes straight to a person."]
