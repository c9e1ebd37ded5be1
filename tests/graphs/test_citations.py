import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphs.state.evidence import Evidence
from graphs.steps.replies import with_sources
from graphs.text.citations import cited_in, disarmed
from graphs.text.markdown import block_quote, fenced, literal, paragraphs, sealed
from infra.knowledge.types import Passage

EVIDENCE = [Evidence(kind="document", title=title, text="") for title in "ABC"]
MARKUP = st.lists(
    st.sampled_from(
        ["[1]", "[", "]", "`", "```", "~~~", "\n", "\r", "    ", "\\", "> ", "- ", "<pre>"]
    )
).map("".join)


def test_citations_are_renumbered_and_only_cited_sources_are_listed():
    text, sources = with_sources("One [3]. 둘입니다[1, 3].", EVIDENCE)

    assert text == "One [1]. 둘입니다[2][1]."
    assert [(source.number, source.title) for source in sources] == [(1, "C"), (2, "A")]


def test_a_passages_heading_is_its_place_and_is_not_quoted_again():
    passage = Passage(
        id="1", source="a.md", title="A", place="Limit", link=None, text="## Limit\n\n100.", score=1
    )
    assert Evidence.from_passage(passage).text == "100."


def test_indexes_in_code_are_not_citations():
    code = "Use `a[9]` [{}].\n\n```\nb[8]\n```\n\n    c[7]\n\nIn [2031]."
    assert with_sources(code.format(2), EVIDENCE)[0] == code.format(1)


@given(MARKUP)
def test_other_peoples_text_neither_cites_nor_hides_a_citation(text):
    for embedded in (
        fenced(text),
        sealed(disarmed(text)),
        f"Said: {literal(text)}",
        disarmed(block_quote(text)),
    ):
        assert cited_in(paragraphs("Before [2]:", embedded, "After [3].")) == [2, 3]


@pytest.mark.parametrize(
    ("places", "shown"),
    [
        (["Travel › Booking › Flights"], "Booking › Flights"),
        (["Travel › Flights", "Travel › Hotels"], "Flights; Hotels"),
        ([f"Failover › Step {number}" for number in range(8)], "Failover"),
        ([f"Page {number}" for number in range(8)], ""),
    ],
)
def test_a_document_gets_one_short_line_however_much_of_it_is_cited(places, shown):
    parts = [Evidence(kind="document", title="Guide", text="x", place=each) for each in places]
    _, [source] = with_sources("".join(f"[{n + 1}]" for n in range(len(parts))), parts)
    assert source.place == shown
