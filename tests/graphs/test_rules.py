import pytest

from graphs.text.phrases import Phrase
from graphs.word_rules import rules
from graphs.word_rules.pasted import asks_to_run, program_to_run, syntax_error


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("Hi there :wave:", Phrase.GREETING),
        ("안녕하세요!", Phrase.GREETING),
        ("Great, thanks a lot!", Phrase.WELCOME),
        ("ok", Phrase.ACKNOWLEDGED),
        (":+1: 🎉", Phrase.ACKNOWLEDGED),
        ("Hi, what is the leave policy?", None),
        ("history", None),
        ("help desk", None),
    ],
)
def test_small_talk(text, phrase):
    assert rules.small_talk(text) is phrase


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("I want a person.", True),
        ("That is wrong, can I talk to a real human?", True),
        ("I'd like to speak with someone about my pay", True),
        ("사람이랑 얘기하고 싶어요", True),
        ("Who is the contact person for travel?", False),
        ("Do I need a person to approve my leave?", False),
        ("I need an expert witness form", False),
        ("휴가 담당자는 누구인가요?", False),
    ],
)
def test_asking_for_a_person(text, wanted):
    assert rules.wants_a_person(text) is wanted


@pytest.mark.parametrize(
    ("text", "sensitive"),
    [
        ("Was I REFUNDED?", True),
        ("about an HR case", True),
        ("환불은 어떻게 하나요?", True),
        ("an illegal argument", False),
        ("a switch case", False),
    ],
)
def test_sensitive_topics(text, sensitive):
    assert rules.is_sensitive(text, ["legal", "refunds", "HR cases", "환불", "c++ ("]) is sensitive


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("run this ```print(1)```", "print(1)"),
        ("Hi can you run this? ```print(1)```", "print(1)"),
        ("이거 돌려줄래? ```print(1)```", "print(1)"),
        ("Run this:\n```python\nif x:\n\tprint('<&>')  \n```", "if x:\n\tprint('<&>')  "),
        ("can you run this?```\nx = 1\n\nprint(x)\n```", "x = 1\n\nprint(x)"),
        ("run ```python print(1)```", "print(1)"),
        ("run ```python = 1```", "python = 1"),
        ("run ```x\nprint(x)```", "x\nprint(x)"),
        ("run ``` print(1) ```", "print(1) "),
        ("run ``` x = 1\nprint(x)```", "x = 1\nprint(x)"),
        ("```py\nprint(1)```\nplease execute", "print(1)"),
        ("run this ```print('```')```", "print('```')"),
        ("run this ```print(1)", "print(1)"),
        ("run this ```print(1)``` on ```csv\na,b```", "print(1)"),
        ("run ```if x:\n\xa0\xa0y()```", "if x:\n  y()"),
        ("run ```print('a\xa0b')```", "print('a\xa0b')"),
        ("run `print(1)`", "print(1)"),
        ("이 코드 실행해 줘 ```print('안녕')```", "print('안녕')"),
        ("run it again", "last()"),
        ("run this ```bash\nls```", None),
        ("run these ```a()``` and then ```b()```", None),
        ("run this ``` ```", None),
    ],
)
def test_pasted_code_is_taken_exactly(text, program):
    assert asks_to_run(text)
    assert program_to_run(text, "last()") == program


@pytest.mark.parametrize(
    "text",
    [
        "Why does this not run? ```print(```",
        "Don't run this, just explain it ```x = 1```",
        "How do I run `make test`?",
        "Run `make test` before a commit?",
        "Explain ```run()```",
        "실행하지 말고 설명해 줘 ```x = 1```",
    ],
)
def test_talk_of_running_is_no_request(text):
    assert not asks_to_run(text)


@pytest.mark.parametrize("program", ["print(", "return 1", "a\0", "lambda:" * 2_800 + "1"], ids=len)
def test_what_does_not_compile_is_an_error_and_no_crash(program):
    assert "Error" in syntax_error(program)


def test_inline_code_in_a_sentence_is_not_the_program():
    assert program_to_run("Once more, now that `n` is fixed", "last()") == "last()"


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("What can you do?", "about"),
        ("hi, what can you help me with", "about"),
        ("help", "about"),
        ("뭐 할 수 있어요?", "about"),
        ("What documents do you have?", "documents"),
        ("which files are indexed", "documents"),
        ("어떤 문서를 가지고 있나요?", "documents"),
        ("What documents do I need?", None),
        ("What do you mean?", None),
        ("What can you tell me about leave?", None),
        ("Can you help?", None),
        ("휴가에 어떤 문서가 필요해요?", None),
    ],
)
def test_questions_about_the_assistant_itself(text, subject):
    assert rules.asks_about_itself(text) == subject
