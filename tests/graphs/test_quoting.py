from string import Formatter

import pytest

from graphs.steps.phrases import Phrase
from infra.text import language_of
from tests.support.assistant import JAVA, REGATTA, page, pages


async def test_the_answer_is_a_labelled_cited_quote(quoting):
    reply = await quoting.say(JAVA)

    assert reply.text == (
        "Quoted from the team's documents [1]:\n\n> Java code has a column limit of 100 characters."
    )
    assert quoting.drafts == []


async def test_passages_that_score_alike_are_all_quoted(quoting):
    reply = await quoting.say("What is the column limit?")
    assert [source.title for source in reply.sources] == ["Java style", "Python style"]


async def test_a_korean_question_gets_korean_labels(quoting):
    assert (await quoting.say("연차 휴가는 며칠인가요?")).text.startswith("팀 문서에서 인용 [1]:")


async def test_a_passages_own_brackets_are_not_citations(quoting):
    quoting.index.documents = {"Lists": "Lists grow [7].\n\n```\nx = items[2]\n```\n\nSee `a[3]`."}

    reply = await quoting.say("Do lists grow?")

    assert reply.text.endswith("grow \\[7\\].\n>\n> ```\n> x = items[2]\n> ```\n>\n> See `a[3]`.")
    assert len(reply.sources) == 1


@pytest.mark.parametrize(
    "text", ["And for Python?", "what about python", "Is it the same in Python?"]
)
async def test_a_follow_up_is_read_with_the_earlier_question(quoting, text):
    await quoting.say(JAVA)
    await quoting.say("thanks")
    assert [source.title for source in (await quoting.say(text)).sources] == ["Python style"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (REGATTA, REGATTA),
        ("Is it raining in Seoul?", "Is it raining in Seoul?"),
        ("And for Rust?", "What is the column limit for Rust code?"),
    ],
)
async def test_a_new_topic_is_not_answered_by_the_old_passage(quoting, text, query):
    await quoting.say(JAVA)
    assert (await quoting.say(text)).action.text == query


async def test_a_follow_up_finds_the_topic_under_another_documents_words(quoting):
    quoting.index.documents = {
        "Java style": "The column limit: a line has 100 characters at most.",
        "Python functions": "There is no limit.",
        "Python style": "A line has 80 characters at most.",
    }
    await quoting.say("What is the Java column limit?")
    assert (await quoting.say("And for Python?")).sources[0].title == "Python style"


async def test_follow_ups_do_not_pile_up(quoting):
    await quoting.say(JAVA)
    await quoting.say("Why?")
    assert (await quoting.say("Tell me more")).question == f"{JAVA} Tell me more"


async def test_pages_about_something_else_are_not_quoted(quoting):
    await quoting.say(REGATTA)
    assert (await quoting.decide("approve", pages(page(text="Cheap shoes.")))).kind == "unknown"


async def test_it_says_that_it_cannot_write_code(quoting):
    assert "cannot write code" in (await quoting.say("Write a Python script that adds")).text


@pytest.mark.parametrize("phrase", Phrase)
def test_both_languages_take_the_same_values(phrase):
    english, korean = (
        {name for _, name, _, _ in Formatter().parse(each) if name} for each in phrase.value
    )
    assert english == korean
    assert language_of(phrase.value[1]) == "ko"
