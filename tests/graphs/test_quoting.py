from datetime import date
from string import Formatter

import pytest

from graphs.quote.choosing import worth_quoting
from graphs.quote.versions import is_older, versions_of
from graphs.text.markdown import block_quote
from graphs.text.phrases import Phrase
from infra.knowledge.types import Findings, Passage
from infra.text import language_of
from infra.text.catalogue import in_language
from tests.support.assistant import DOCUMENTS, JAVA, REGATTA, page, pages
from tests.support.phrases import words


async def test_the_answer_is_a_labelled_cited_quote(quoting):
    reply = await quoting.say(JAVA)

    label = Phrase.QUOTED_DOCUMENT.say("en", mark="[1]")
    assert reply.text == f"{Phrase.CLOSEST_ONE.value}\n\n{label}\n\n> {DOCUMENTS['Java style']}"
    assert quoting.drafts == []


async def test_passages_that_score_alike_are_all_quoted(quoting):
    reply = await quoting.say("What is the column limit?")
    assert [source.title for source in reply.sources] == ["Java style", "Python style"]


async def test_a_korean_question_gets_korean_labels(quoting):
    reply = await quoting.say("연차 휴가는 며칠인가요?")
    assert reply.text.startswith(Phrase.CLOSEST_ONE.say("ko"))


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


@pytest.mark.parametrize("text", [REGATTA, "Is there a gym?", "And for Rust?", "Is it raining?"])
async def test_a_query_is_the_last_message_and_nothing_else(quoting, text):
    await quoting.say(JAVA)
    assert (await quoting.say(text)).action.text == text
    assert (await quoting.decide("reject")).question in (text, JAVA.replace("Java", "Rust"))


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
    await quoting.say("How many characters?")
    reply = await quoting.say("Which column?")
    assert reply.question == f"{JAVA} Which column?"
    assert Phrase.TAKEN_AS.say("en", question=reply.question) in reply.text


async def test_pages_about_something_else_are_not_quoted(quoting):
    await quoting.say(REGATTA)
    assert (await quoting.decide("approve", pages(page(text="Cheap shoes.")))).kind == "unknown"


async def test_it_says_that_it_cannot_write_code(quoting):
    assert (
        words(Phrase.CANNOT_WRITE_CODE)
        in (await quoting.say("Write a Python script that adds")).text
    )


@pytest.mark.parametrize("phrase", Phrase)
def test_both_languages_take_the_same_values(phrase):
    both = [in_language(language, phrase.value) for language in ("en", "ko")]
    english, korean = ({name for _, name, _, _ in Formatter().parse(each) if name} for each in both)
    assert english == korean
    assert language_of(both[1]) == "ko"


@pytest.mark.parametrize(
    "words",
    [
        "I need you to run this for the March report",
        "mind giving this a go?",
        "what does this print?",
        "could you please quickly execute the following",
        "try it",
        "이거 결과 좀 알려줘",
    ],
)
async def test_any_plain_request_to_run_python_raises_a_code_card(quoting, words):
    action = (await quoting.say(f"{words}\n```\nprint(1)\n```")).action
    assert (action.tool, action.text) == ("code", "print(1)")


@pytest.mark.parametrize(
    "words", ["Don't run this", "Is the column limit for Python code kept?", "실행하지 말고 봐 줘"]
)
async def test_talk_about_a_program_raises_no_code_card(quoting, words):
    await quoting.say(f"{words}\n```\nprint(1)\n```")
    assert [card for card in quoting.cards if card.action.tool == "code"] == []


async def test_a_slight_message_stays_with_the_threads_document_and_a_full_one_leaves(quoting):
    quoting.index.documents = {
        "Travel card": "To apply for a travel card, write to finance.",
        "Sabbatical": "A sabbatical lasts ten weeks. Apply to your manager. It is unpaid.",
        "Overtime": "Overtime is paid.",
    }

    async def title(text):
        return (await quoting.say(text)).sources[0].title

    assert await title("How many weeks is a sabbatical?") == "Sabbatical"
    assert await title("How do I apply?") == "Sabbatical"
    assert await title("Is it paid?") == "Sabbatical"
    remark = await quoting.say("no that doesn't answer my question")
    assert (remark.kind, remark.sources) == ("chat", [])
    assert await title("How do I apply for a travel card?") == "Travel card"


async def test_a_question_about_a_name_is_a_new_topic_though_the_thread_has_that_name(quoting):
    quoting.index.documents = {
        "Sabbatical": "A sabbatical lasts ten weeks. It is paid. FMLA does not apply.",
        "FMLA": "FMLA protects your job. It is unpaid.",
    }
    await quoting.say("How many weeks is a sabbatical?")
    assert (await quoting.say("What is FMLA?")).question == "What is FMLA?"


async def test_neighbouring_rows_are_quoted_as_one_table(quoting):
    rows = [f"| Hotel {n} | {'A long remark on the hotel. ' * 4}|" for n in range(4)]
    table = "\n".join(["| Hotel | Remark |", "|---|---|", *rows])
    quoting.index.documents = {"Hotels": table}
    assert block_quote(table) in (await quoting.say("Which hotel has a remark?")).text


async def test_a_quote_keeps_the_documents_order_and_the_length_setting_cuts(quoting):
    steps = "To replace a badge:\n\n" + "\n".join(f"{n}. Do step {n}." for n in range(1, 9))
    filler = [f"Rule {n} is about {'something else entirely, ' * 8}as before." for n in range(5)]
    quoting.index.documents = {"Office": "\n\n".join([*filler, steps, "Doors shut at six."])}

    replies = {}
    for length in ("short", "normal", "long"):
        quoting.configure(length=length)
        replies[length] = (await quoting.say("How do I replace a badge?")).text

    for text in replies.values():
        assert block_quote(steps) in text
        assert text.rfind("Rule") < text.index("To replace")
    assert [text.count("Rule") for text in replies.values()] == [0, 2, 5]
    assert ["> …" in text for text in replies.values()] == [True, True, False]


def passage(title, text, score, **more):
    fields = {"id": title, "source": f"{title}.md", "place": "", "link": None} | more
    return Passage(title=title, text=text, score=score, **fields)


async def test_the_newer_version_leads_and_the_older_is_named(quoting):
    rule = "You may accept a gift worth up to ${} from a supplier."
    old = passage("Gift policy 2023", rule.format(50), 1, date=date(2023, 1, 1))
    new = passage("Gift policy", rule.format(25), 0.8, date=date(2025, 1, 1))

    async def search(query, scope, limit, besides):
        return Findings(passages=[old, new], answerable=True, is_near=True)

    quoting.index.search = search
    current, older = (await quoting.say("Can I accept a $40 gift?")).text.split("An older document")

    assert "$25" in current
    assert "$50" in older
    assert versions_of(old, [old, new], "What did the 2023 gift policy allow?") == [old]

    new = new.model_copy(update={"date": None})
    assert Phrase.OTHER_VERSION.value in (await quoting.say("Can I accept a $40 gift?")).text


@pytest.mark.parametrize(
    ("archived", "current"),
    [(None, None), (date(2019, 1, 1), None), (date(2026, 9, 1), date(2026, 1, 1))],
)
def test_no_version_is_older_where_dates_are_missing_or_at_odds_with_its_name(archived, current):
    rule = "You may accept a gift worth up to ${} from a supplier."
    old = passage("Gifts", rule.format(50), 1, source="archive/gifts-2019.md", date=archived)
    new = passage("Gifts", rule.format(25), 0.8, source="gifts-2026.md", date=current)

    assert versions_of(old, [old, new], "Can I accept a $40 gift?") == [new, old]
    assert (is_older(old, new), is_older(new, old)) == (False, False)


def test_documents_on_other_subjects_are_no_versions():
    java = passage("Java style", DOCUMENTS["Java style"], 1, date=date(2023, 1, 1))
    python = passage("Python style", DOCUMENTS["Python style"], 1, date=date(2025, 1, 1))
    assert versions_of(java, [java, python], "What is the column limit?") == [java]


def test_a_question_that_fits_several_headings_gets_the_first_of_them():
    found = [
        passage("Leave", "…", score, id=kind, place=f"Types › {kind} leave", position=position)
        for kind, score, position in [("Unpaid", 1, 3), ("Annual", 0.9, 1), ("Sick", 0.88, 2)]
    ]
    assert worth_quoting(found, "How much leave do I get?", 2)[0].place == "Types › Annual leave"
    assert found[2] not in worth_quoting(found, "Can I take unpaid leave?", 2)
