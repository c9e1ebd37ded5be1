import pytest

from infra.localslack.blocks.blockkit import Modal
from infra.localslack.blocks.validation import accept_blocks, accept_view
from infra.localslack.errors import ApiError

DIVIDER = {"type": "divider"}


def plain(length=1):
    return {"type": "plain_text", "text": "x" * length}


def section(length=1, **more):
    return {"type": "section", "text": plain(length), **more}


def markdown(text):
    return {"type": "markdown", "text": text}


def actions(count=1, **button):
    return {"type": "actions", "elements": [{"type": "button", "text": plain(), **button}] * count}


def feedback(length):
    faces = {f"{side}_button": {"text": plain(length)} for side in ("positive", "negative")}
    return {"type": "context_actions", "elements": [{"type": "feedback_buttons", **faces}]}


def confirm(length):
    return {"title": plain(), "text": plain(length), "confirm": plain(), "deny": plain()}


def modal(*blocks, **more):
    return {"type": "modal", "title": plain(), "submit": plain(), "blocks": list(blocks), **more}


def field(type="plain_text_input", label=1, **element):
    return {"type": "input", "label": plain(label), "element": {"type": type, **element}}


def options(count):
    return [{"text": plain(), "value": str(n)} for n in range(count)]


MESSAGE_LIMITS = {
    "blocks": (50, lambda n: [DIVIDER] * n),
    "section": (3_000, lambda n: [section(n)]),
    "fields": (10, lambda n: [section(fields=[plain()] * n)]),
    "field": (2_000, lambda n: [section(fields=[plain(n)])]),
    "header": (150, lambda n: [{"type": "header", "text": plain(n)}]),
    "context": (10, lambda n: [{"type": "context", "elements": [plain()] * n}]),
    "buttons": (25, lambda n: [actions(n)]),
    "label": (75, lambda n: [actions(text=plain(n))]),
    "value": (2_000, lambda n: [actions(value="x" * n)]),
    "url": (3_000, lambda n: [actions(url="x" * n)]),
    "action_id": (255, lambda n: [actions(action_id="x" * n)]),
    "block_id": (255, lambda n: [section(block_id="x" * n)]),
    "confirmation": (300, lambda n: [actions(confirm=confirm(n))]),
    "feedback": (75, lambda n: [feedback(n)]),
    "summed markdown": (12_000, lambda n: [markdown("x" * 6_000), markdown("x" * (n - 6_000))]),
    "expanded markdown": (50, lambda n: [markdown("# x\n" * n)]),
    "all text": (13_200, lambda n: [markdown("x" * 12_000), section(n - 12_000)]),
}
VIEW_LIMITS = {
    "blocks": (100, lambda n: modal(*[section() for _ in range(n)])),
    "title": (24, lambda n: modal(title=plain(n))),
    "close": (24, lambda n: modal(close=plain(n))),
    "private_metadata": (3_000, lambda n: modal(private_metadata="x" * n)),
    "label": (2_000, lambda n: modal(field(label=n))),
    "placeholder": (150, lambda n: modal(field(placeholder=plain(n)))),
    "initial_value": (3_000, lambda n: modal(field(initial_value="x" * n))),
    "max_length": (3_000, lambda n: modal(field(max_length=n))),
    "radio buttons": (10, lambda n: modal(field("radio_buttons", options=options(n)))),
    "options": (100, lambda n: modal(field("static_select", options=options(n)))),
    "bytes": (81, lambda n: modal(*[section(3_000) for _ in range(n)])),
}


@pytest.mark.parametrize(("limit", "build"), MESSAGE_LIMITS.values(), ids=MESSAGE_LIMITS)
def test_a_message_may_reach_each_limit_but_not_pass_it(limit, build):
    assert accept_blocks(build(limit))
    with pytest.raises(ApiError):
        accept_blocks(build(limit + 1))


@pytest.mark.parametrize(("limit", "build"), VIEW_LIMITS.values(), ids=VIEW_LIMITS)
def test_a_view_may_reach_each_limit_but_not_pass_it(limit, build):
    assert accept_view(build(limit), Modal)
    with pytest.raises(ApiError):
        accept_view(build(limit + 1), Modal)


@pytest.mark.parametrize(
    ("blocks", "reason"),
    [
        ([section(0)], "at least 1 character"),
        ([{"type": "section"}], "either text or fields"),
        ([section(colour="red")], "colour"),
        ([section(accessory=None)], "null"),
        ([section(block_id="a"), section(block_id="a")], "block_id 'a' already exists"),
        ([actions(2, action_id="a")], "action_id 'a' already exists"),
        ([actions(text={"type": "mrkdwn", "text": "x"})], "plain_text"),
        ([actions(style="default")], "primary"),
        ([actions(0)], "at least 1 item"),
        ([{"type": "carousel"}], "carousel"),
    ],
)
def test_malformed_blocks_are_refused_with_the_reason(blocks, reason):
    with pytest.raises(ApiError, match=reason):
        accept_blocks(blocks)


def test_an_input_needs_a_submit_button():
    view = modal(field())
    del view["submit"]

    with pytest.raises(ApiError, match="must define submit"):
        accept_view(view, Modal)
