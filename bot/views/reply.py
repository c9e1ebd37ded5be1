"""What the assistant says in a thread: replies, drafts and failures."""

import re
from typing import get_args

from bot.views.actions import Button
from bot.views.kit import markdown
from bot.views.kit.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    link,
    mention,
    messages,
    notice,
    plain,
    quoted,
    section,
)
from graphs.state.turn import Reply, Source
from infra.knowledge.types import is_saved_answer
from infra.text import Language, language_of
from infra.text.catalogue import in_language, mark, speaking, spoken, tr

DRAFT_LABEL = mark("Draft, not checked yet")
HELPFUL, UNHELPFUL = "up", "down"
WENT_BACK = mark("The asker went back to an earlier question.")

_SOURCE_KINDS = {
    "document": mark("Document"),
    "web": mark("Web"),
    "person": mark("Person"),
    "message": mark("Message"),
    "attachment": mark("Attachment"),
    "tool": mark("Tool"),
}
# The titles and places that Vouch gives, as the index holds them. Others are a document's own.
_OWN_LABELS = {
    r"Page (?P<number>\d+)": mark("Page {number}"),
    r"Slide (?P<number>\d+)": mark("Slide {number}"),
    r"Slide (?P<number>\d+): (?P<title>.+)": mark("Slide {number}: {title}"),
    r"Correction to (?P<title>.+)": mark("Correction to {title}"),
    r"Saved answer by (?P<name>.+), (?P<date>[\d-]+)": mark("Saved answer by {name}, {date}"),
}
# A stream is parsed as Markdown while it arrives. Each of these stands alone, so that no
# mention or link can form across two chunks.
_INERT = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b", "]": "]\u200b", "/": "/\u200b"}
)


def reply(turn_id: str, reply: Reply, *more: Block) -> list[Message]:
    first = [button(tr("Retry"), Button.RETRY, turn_id)] if reply.kind == "failure" else []
    if "search" in reply.ways_on:
        first.append(button(tr("Search the web"), Button.SEARCH_WEB, turn_id))
    if "expert" in reply.ways_on:
        first.append(button(tr("Ask an expert"), Button.HAND_ON, turn_id))
    if reply.offers_expert:
        first.append(button(tr("Ask an expert"), Button.ASK_EXPERT, turn_id))
    if note := reply.offers_note:
        first.append(button(tr("Remember this…"), Button.REMEMBER, f"{turn_id}:{note}"))
    return _pages(reply, controls(turn_id, *first, *more))


def uncalled(turn_id: str, reply: Reply, *, has_experts: bool) -> list[Message]:
    solves = button(tr("This solved it"), Button.SOLVED, turn_id, "primary")
    expert = button(tr("Ask an expert"), Button.HAND_ON, turn_id)
    return _pages(reply, [buttons(solves, *[expert] * has_experts)])


def solved(asker: str) -> list[Message]:
    text = tr("✅ Solved, says {who}.", who=mention(asker))
    return messages(text, [context(text)])


def body_of(reply: Reply) -> list[Block]:
    return [*markdown.render(reply.text, reply.links), *map(_source, reply.sources)]


def _pages(reply: Reply, below: list[Block]) -> list[Message]:
    body = markdown.render(reply.text, reply.links)
    blocks = [*body, *map(_source, reply.sources), *below]
    # Screen readers are given this text in place of the blocks.
    cited = (f"[{each.number}] {each.name or each.title}" for each in reply.sources)
    return messages(escape("\n".join([markdown.as_text(body), *cited])) or tr("Reply"), blocks)


def controls(turn_id: str, *first: Block) -> list[Block]:
    """What stands under every reply."""
    return [
        buttons(*first, button(tr("Change question"), Button.REWIND, turn_id)),
        _thumbs(turn_id),
    ]


def broken(question: str) -> Reply:
    with speaking("ko" if language_of(question) == "ko" else spoken()):
        text = tr("Something went wrong on my side, and I could not answer that.")
    return Reply(kind="failure", text=text)


def rewound(asker: str, question: str) -> list[Message]:
    lead = tr("{who} went back to an earlier question and changed it to:", who=mention(asker))
    return messages(tr("Back to an earlier question"), [section(lead), *quoted(question)])


def undelivered(thread_id: str, code: str) -> list[Message]:
    retry = buttons(button(tr("Retry"), Button.RESEND, thread_id))
    return notice(tr("Slack would not take my message in the thread ({code}).", code=code), retry)


def draft(text: str) -> Message:
    label = tr(DRAFT_LABEL)
    return messages(label, [context(f"_{label}_"), *markdown.render(text)])[0]


def streamed_draft(text: str) -> str:
    return f"_{tr(DRAFT_LABEL)}_\n\n{text.translate(_INERT)}"


def is_draft(message: object) -> bool:
    """Whether one of Vouch's messages bears the draft's label, in any language."""
    return any(in_language(each, DRAFT_LABEL) in str(message) for each in get_args(Language))


def _source(source: Source) -> Block:
    # A saved answer's name is only its number.
    is_named = source.name != source.title and not is_saved_answer(source.name)
    name = source.name if is_named else ""
    title, place = label(source.title), label(source.place)
    given = filter(None, (place, name, "" if source.date in source.title else source.date))
    details = [escape(" ".join(part.split()), 300) for part in given]
    parts = [tr(_SOURCE_KINDS[source.kind]), link(source.link, title or source.name), *details]
    return context(f"[{source.number}] {' · '.join(parts)}")


def _thumbs(turn_id: str) -> Block:
    thumbs = {
        "type": "feedback_buttons",
        "action_id": Button.VOTE.value,
        "positive_button": {"text": plain(tr("Helpful")), "value": f"{HELPFUL}:{turn_id}"},
        "negative_button": {"text": plain(tr("Not helpful")), "value": f"{UNHELPFUL}:{turn_id}"},
    }
    return {"type": "context_actions", "elements": [thumbs]}


def label(stored: str) -> str:
    """A title or a place in the reader's language, if Vouch gave it."""
    for pattern, sentence in _OWN_LABELS.items():
        if found := re.fullmatch(pattern, stored):
            return tr(sentence, **found.groupdict())
    return stored
