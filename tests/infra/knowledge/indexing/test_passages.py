import re

from hypothesis import given
from hypothesis import strategies as st

from infra import limits
from infra.knowledge.indexing.passages import passages_of, views_of
from infra.knowledge.indexing.splitting import split_markdown
from infra.readers.document import Document, Section

MARKUP = ["word", "Sentence. ", " ", "\n", "\n\n", "- ", "```", "\n\n|a|b|\n|-|-|\n", "|", "연차"]
markdown = st.lists(st.tuples(st.sampled_from(MARKUP), st.integers(1, 30))).map(
    lambda parts: "".join(part * times for part, times in parts)
)


def letters(text):
    return re.sub(r"[\Wab]", "", text)


@given(markdown, st.integers(40, 300))
def test_pieces_fit_and_lose_no_letter(text, length):
    pieces = split_markdown(text, length)

    assert all(0 < len(piece) <= length for piece in pieces)
    kept = iter(letters("".join(pieces)))
    assert all(letter in kept for letter in letters(text))


def test_prose_is_cut_between_sentences():
    text = "The first sentence is here. The second\none follows it. The third ends."

    assert split_markdown(text, 50) == [
        "The first sentence is here.",
        "The second\none follows it. The third ends.",
    ]


def test_code_keeps_its_fence_and_indentation():
    text = "```python\ndef one():\n    return 1\n\ndef two():\n    return 2\n```"

    assert split_markdown(text, 42) == [
        "```python\ndef one():\n    return 1\n\n```",
        "```python\ndef two():\n    return 2\n```",
    ]


def test_rows_keep_their_header_however_wide():
    head = "| Name | Note |\n| --- | --- |\n"
    text = f"{head}| Ann | ok |\n| Bob | ok |\n| Cy | {'long ' * 5}|"

    assert split_markdown(text, 45) == [
        f"{head}| Ann | ok |",
        f"{head}| Bob | ok |",
        "- Name: Cy\n- Note: long long long long long",
    ]


def test_small_subsections_stay_with_their_heading_and_pages_stay_apart():
    sections = [
        Section(("Lambdas",), "Fine for one line.", "lambdas"),
        Section(("Lambdas", "Cons"), "Hard to debug.", "cons"),
        Section(("Page 2",), "Two.", "page=2"),
        Section(("Page 3",), "Three.", "page=3"),
    ]

    drafts = passages_of(Document("Guide", sections), "https://example.com/g")

    assert [(draft.place, draft.link, draft.text) for draft in drafts] == [
        (
            "Lambdas",
            "https://example.com/g#lambdas",
            "## Lambdas\n\nFine for one line.\n\n### Cons\n\nHard to debug.",
        ),
        ("Page 2", "https://example.com/g#page=2", "## Page 2\n\nTwo."),
        ("Page 3", "https://example.com/g#page=3", "## Page 3\n\nThree."),
    ]
    assert views_of("Guide", drafts[0].place, drafts[0].text)[1:] == [
        "Guide. Lambdas\nFine for one line.",
        "Guide. Lambdas. Cons\nHard to debug.",
    ]


def test_a_long_section_keeps_its_heading_path_within_the_limit():
    sections = [Section(("A",), "Intro."), Section(("A", "B" * 200), "A sentence. " * 400)]

    intro, *drafts = passages_of(Document("Guide", sections), None)

    assert intro.place == "A"
    assert {draft.place for draft in drafts} == {f"A › {'B' * 200}"}
    assert max(len(draft.text) for draft in drafts) <= limits.PASSAGE_LENGTH
    assert sum(draft.text.count("A sentence.") for draft in drafts) == 400


def test_link_targets_are_not_embedded():
    assert views_of("T", "", "See [the form](https://example.com/a_(b)).") == ["T\nSee the form."]
