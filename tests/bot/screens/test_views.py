"""Views and markup, as pure functions."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.turns.running.leak_warnings import private_details_in
from bot.views import reply
from bot.views.kit import blocks, long_input, markdown
from graphs.state.turn import Reply, Source
from infra.text.mrkdwn import as_typed

AWKWARD = [
    "<!channel>",
    "<@U1>",
    "@here",
    "```",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "| a | b |\n|-|-|\n",
    "*",
    "&",
    "x" * 2_500,
    "한" * 700,
    "[1]",
    "[a](http://b.example)",
    " ",
]
awkward_text = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), max_size=30).map("".join)


def shown(text):
    return markdown.as_text(markdown.render(text))


@given(awkward_text)
def test_any_reply_fits_slacks_limits_and_holds_no_mention(text):
    source = Source(
        number=1, kind="web", title=text, name=text, place=text, link=f"http://a.example/{text}"
    )
    for message in reply.reply("turn", Reply(kind="answer", text=text, sources=[source])):
        assert 0 < len(message["text"].encode()) <= 4_000
        assert 0 < len(message["blocks"]) <= blocks.BLOCKS_IN_MESSAGE
        assert blocks.text_length(message["blocks"]) <= 12_000
        assert not re.search("<[!@]", json.dumps(message))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Title\n\nSome **bold** `a < b`", "Title\nSome bold a < b"),
        ("- one\n  - two\n\n3. three\n4. four", "• one\n    • two\n3. three\n4. four"),
        (
            "[docs](http://a.example/x) ![chart](http://a.example/leak)",
            "docs (http://a.example/x) chart",
        ),
        ("call __init__ with <b> and 2 * 3 * 4", "call __init__ with <b> and 2 * 3 * 4"),
        ("[1]: the handbook", "[1]: the handbook"),
        ("| 이름 | n |\n|-|-|\n| a | 10 |", "이름  n\n----  --\na     10"),
    ],
)
def test_markdown_reads_as_it_was_meant(source, expected):
    assert shown(source) == expected


def test_markdown_keeps_its_styles():
    [block] = markdown.render("> **연차**는 `25`일")
    [quote] = block["elements"]
    assert quote["type"] == "rich_text_quote"
    assert [span.get("style") for span in quote["elements"]] == [
        {"bold": True},
        None,
        {"code": True},
        None,
    ]


def test_a_long_answer_splits_between_blocks_and_never_inside_code():
    code = "\n".join(f"line_{n} = {n}" for n in range(400))
    text = "\n\n".join(["word " * 1_500, f"```python\n{code}\n```", "The end."])
    first, second = reply.reply("turn", Reply(kind="code", text=text))
    assert "line_0" not in json.dumps(first["blocks"])
    assert markdown.as_text(second["blocks"][:2]) == f"{code}\nThe end."


def test_a_link_survives_spaces_and_brackets_and_only_the_web_is_linked():
    assert (
        blocks.link("https://a.example/a b(1)|>.md?x=1&y", "A <b>")
        == "<https://a.example/a%20b%281%29%7C%3E.md?x=1&amp;y|A &lt;b&gt;>"
    )
    assert blocks.link("javascript:alert(1)", "A") == "A"


@given(awkward_text, st.integers(10, 50))
def test_escaping_is_measured_afterwards_and_cuts_no_entity(text, length):
    escaped = blocks.escape(text, length)
    assert len(escaped) <= length
    assert not re.search("[<>]|&(?!amp;|lt;|gt;)", escaped)


def test_invisible_characters_are_spelt_out():
    assert (
        blocks.visible("a\u200b\u3164\r\U000e0041\xa0 \t\n한")
        == "a⟨U+200B⟩⟨U+3164⟩⟨U+000D⟩⟨U+E0041⟩⟨U+00A0⟩ \t\n한"
    )


@given(
    st.lists(
        st.sampled_from(["x = 1\n", "    y\n" * 200, "\n", " ", "z" * 1_700]), max_size=20
    ).map("".join)
)
def test_long_text_comes_back_whole_from_inputs_that_slack_trims(text):
    inputs = {
        each["block_id"]: each["element"].get("initial_value", "")
        for each in long_input.fields("Code", text)
    }
    assert all(len(value) <= blocks.TEXT_LENGTH for value in inputs.values())
    assert long_input.edited(text, inputs) == text
    assert long_input.edited(text, {name: value.strip() for name, value in inputs.items()}) == text


@pytest.mark.parametrize(
    ("wire", "typed"),
    [
        ("<@UBOT>: is 1 &lt; 2 &amp;&amp; &amp;lt; true?", "is 1 < 2 && &lt; true?"),
        ("<http://df.info|df.info>()", "df.info()"),
        ("'<https://a.example/?b=1&amp;c=2>'", "'https://a.example/?b=1&c=2'"),
        ("<mailto:a@b.example|a@b.example> <tel:5551234|555-1234>", "a@b.example 555-1234"),
        ("<https://a.example|the docs>", "the docs (https://a.example)"),
        ("<!channel> <#C1|general> <!subteam^S1|@ops> <@U2>", "@channel #general @ops @U2"),
    ],
)
def test_slacks_markup_is_undone(wire, typed):
    assert as_typed(wire, without="UBOT") == typed


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("why does xoxb-1234-5678-abcdef fail", ["a secret"]),
        ("postgres://app:hunter22@db refuses", ["a secret"]),
        ("my password is hunter22 oops", ["a secret"]),
        ("비밀번호: hunter22", ["a secret"]),
        ("who is kim.lee@example.com", ["an email address"]),
        ("010-1234-5678은 누구", ["a phone number"]),
        ("call (202) 555-0143 or +44 20 7946 0958", ["a phone number"]),
        ("revenue 2019-2024 was 1,200,000,000 on 2024-01-15", []),
        ("python 3.11.7 CVE-2024-12345 password policy", []),
    ],
)
def test_private_details_are_noticed_and_ordinary_numbers_are_not(query, expected):
    assert private_details_in(query) == expected
