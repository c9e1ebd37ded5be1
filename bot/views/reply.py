"""What the assistant says in a thread: replies, drafts and failures."""

from bot.views import markdown
from bot.views.actions import Button
from bot.views.blocks import (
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
from graphs.turn import Reply, Source
from infra.text import language_of

DRAFT_LABEL = "Draft, not checked yet"
HELPFUL, UNHELPFUL = "up", "down"
WENT_BACK = "The asker went back to an earlier question."

_SOURCE_KINDS = {
    "document": "Document",
    "web": "Web",
    "person": "Person",
    "message": "Message",
    "attachment": "Attachment",
    "tool": "Tool",
}
_BROKEN = {
    "en": "Something went wrong on my side, and I could not answer that.",
    "ko": "제 쪽에서 문제가 생겨 답변하지 못했습니다.",
}
# A stream is parsed as Markdown while it arrives. Each of these stands alone, so that no
# mention or link can form across two chunks.
_INERT = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b", "]": "]\u200b", "/": "/\u200b"}
)


def reply(turn_id: str, reply: Reply) -> list[Message]:
    body = markdown.render(reply.text, reply.links)
    first = [button("Retry", Button.RETRY, turn_id)] if reply.kind == "failure" else []
    if reply.offers_expert:
        first.append(button("Ask an expert", Button.ASK_EXPERT, turn_id))
    blocks = [*body, *map(_source, reply.sources), *controls(turn_id, *first)]
    # Screen readers are given this text in place of the blocks.
    cited = (f"[{each.number}] {each.name or each.title}" for each in reply.sources)
    return messages(escape("\n".join([markdown.as_text(body), *cited])) or "Reply", blocks)


def controls(turn_id: str, *first: Block) -> list[Block]:
    """What stands under every reply."""
    return [buttons(*first, button("Change question", Button.REWIND, turn_id)), _thumbs(turn_id)]


def broken(question: str) -> Reply:
    return Reply(kind="failure", text=_BROKEN[language_of(question)])


def rewound(asker: str, question: str) -> list[Message]:
    lead = f"{mention(asker)} went back to an earlier question and changed it to:"
    return messages("Back to an earlier question", [section(lead), *quoted(question)])


def undelivered(thread_id: str, code: str) -> list[Message]:
    retry = buttons(button("Retry", Button.RESEND, thread_id))
    return notice(f"Slack would not take my message in the thread ({code}).", retry)


def draft(text: str) -> Message:
    return messages(DRAFT_LABEL, [context(f"_{DRAFT_LABEL}_"), *markdown.render(text)])[0]


def streamed_draft(text: str) -> str:
    return f"_{DRAFT_LABEL}_\n\n{text.translate(_INERT)}"


def _source(source: Source) -> Block:
    name = source.name if source.name != source.title else ""
    given = filter(None, (source.place, name, "" if source.date in source.title else source.date))
    details = [escape(" ".join(part.split()), 300) for part in given]
    parts = [_SOURCE_KINDS[source.kind], link(source.link, source.title or source.name), *details]
    return context(f"[{source.number}] {' · '.join(parts)}")


def _thumbs(turn_id: str) -> Block:
    thumbs = {
        "type": "feedback_buttons",
        "action_id": Button.VOTE.value,
        "positive_button": {"text": plain("Helpful"), "value": f"{HELPFUL}:{turn_id}"},
        "negative_button": {"text": plain("Not helpful"), "value": f"{UNHELPFUL}:{turn_id}"},
    }
    return {"type": "context_actions", "elements": [thumbs]}
