from datetime import date
from string import Formatter

import pytest

from graphs.quote.choosing import worth_quoting
from graphs.quote.followup import Interpreter
from graphs.quote.versions import is_older, versions_of
from graphs.state.memory import Exchange
from graphs.text.markdown import block_quote
from graphs.text.phrases import Phrase
from graphs.word_rules.subject import wants_summary
from infra.knowledge.types import Findings, Passage, Scope
from infra.text import language_of
from infra.text.catalogue import in_language
from tests.support.assistant import DOCUMENTS, JAVA, REGATTA, page, pages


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


@pytest.mark.parametrize("found_in_context", [False, True])
async def test_a_short_question_that_another_document_answers_changes_the_topic(found_in_context):
    card = passage("법인카드", "법인카드는 재무팀에 신청합니다.", 0.3)
    leave = passage("육아휴직", "육아휴직은 인사팀에 신청합니다.", 1)
    topic = "육아휴직은 얼마나 쓸 수 있나요?"
    text = "법인카드는요?" if found_in_context else "법인카드는 어떻게 신청하나요?"

    class Index:
        async def search(self, query, scope, limit):
            finds_card = text in query if found_in_context else text == query
            return Findings(passages=[card if finds_card else leave], answerable=query == text)

    earlier = Exchange(author="Mina", message=topic, question=topic, kind="answer")
    reading = await Interpreter(Index()).read(text, earlier, Scope())

    assert (reading.question, reading.findings.answerable) == (text, True)
    assert reading.findings.passages[0].id == card.id


async def test_the_answering_sentences_lead_and_the_length_setting_cuts(quoting):
    steps = "To replace a badge:\n\n" + "\n".join(f"{n}. Do step {n}." for n in range(1, 9))
    filler = [f"Rule {n} is about {'something else entirely, ' * 8}as before." for n in range(5)]
    quoting.index.documents = {"Office": "\n\n".join([*filler, steps, "Doors shut at six."])}

    replies = {}
    for length in ("short", "normal", "long"):
        quoting.configure(length=length)
        replies[length] = (await quoting.say("How do I replace a badge?")).text

    for text in replies.values():
        assert text.partition("\n\n")[2].startswith(block_quote(steps))
    assert [text.count("Rule") for text in replies.values()] == [0, 2, 5]
    assert "> …" in replies["long"]


def test_a_summary_is_of_the_material_only_where_the_message_points_at_it():
    for text in ["sum this up", "summarise this in 3 bullets", "이 스레드 세 줄로 요약해 줘"]:
        assert wants_summary(text)
    for text in ["summarise this year's leave policy", "Is there a catch with this?"]:
        assert not wants_summary(f"{text} for contractors")


def passage(title, text, score, **more):
    fields = {"id": title, "source": f"{title}.md", "place": "", "link": None} | more
    return Passage(title=title, text=text, score=score, **fields)


async def test_the_newer_version_leads_and_the_older_is_named(quoting):
    rule = "You may accept a gift worth up to ${} from a supplier."
    old = passage("Gift policy 2023", rule.format(50), 1, date=date(2023, 1, 1))
    new = passage("Gift policy", rule.format(25), 0.8, date=date(2025, 1, 1))

    async def search(query, scope, limit):
        return Findings(passages=[old, new], answerable=True)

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
        passage("Leave", "…", score, place=f"Types › {kind} leave", position=position)
        for kind, score, position in [("Unpaid", 1, 3), ("Annual", 0.9, 1), ("Sick", 0.88, 2)]
    ]
    assert worth_quoting(found, "How much leave do I get?")[0].place == "Types › Annual leave"
    assert worth_quoting(found, "Can I take unpaid leave?")[0].place == "Types › Unpaid leave"
