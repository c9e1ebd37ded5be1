"""Block Kit's pieces and limits.

Other people's text goes into `plain`, `literal` or rich text, which Slack does not parse.
`section` and `context` take mrkdwn, into which such text goes only through `escape`.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any, Literal, TypedDict
from urllib.parse import quote

from bot.slack.ids import is_group, is_workflow
from bot.views.actions import Button
from infra.text import shorten
from infra.text.catalogue import tr

Block = dict[str, Any]

TEXT_LENGTH = 3_000
BLOCKS_IN_MESSAGE = 50
# Slack has refused messages whose blocks hold about 13,000 characters.
MESSAGE_LENGTH = 9_000
# chat.update refuses a text of more than 4,000 bytes, and Hangul takes three a character.
NOTIFICATION_BYTES = 3_000
# It counts an emoji as its shortcode, and the longest have about this many.
_SHORTCODE_BYTES = 60
_LINK_LENGTH = 1_500

_INVISIBLE_CATEGORIES = {"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"}
# Letters and marks by category, which nonetheless draw nothing.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


class Message(TypedDict):
    text: str
    """What a notification shows."""
    blocks: list[Block]


def escape(text: str, length: int = TEXT_LENGTH) -> str:
    """Text as mrkdwn that pings nobody, of at most `length` characters after escaping."""
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"&[a-z]*…$", "…", shorten(escaped, length))


def visible(text: str) -> str:
    """Spell out the characters that could hide something from an approver."""

    def hides(character: str) -> bool:
        invisible = unicodedata.category(character) in _INVISIBLE_CATEGORIES
        return character not in " \n\t" and (invisible or bool(_BLANKS.match(character)))

    return "".join(f"⟨U+{ord(each):04X}⟩" if hides(each) else each for each in text)


def mention(*ids: str) -> str:
    return ", ".join(map(_mention, ids))


def _mention(id: str) -> str:
    if is_workflow(id):
        return tr("A workflow")
    return f"<!subteam^{id}>" if is_group(id) else f"<@{id}>"


def place(channel: str, private: bool) -> str:
    """Where something was asked, for people who may not be in it."""
    return tr("a private conversation") if private else f"<#{channel}>"


def link(url: str | None, label: str) -> str:
    label = escape(" ".join(label.split()), 200)
    target = quote(url or "", safe="%/:=&?~#+!$,;'@*")
    if not target.lower().startswith(("http://", "https://")) or len(target) > _LINK_LENGTH:
        return label
    return f"<{target.replace('&', '&amp;')}|{label}>"


def moment(at: datetime) -> str:
    """A time as mrkdwn, which Slack shows in each reader's own zone and language."""
    fallback = f"{at.astimezone(UTC):%d %b %H:%M} UTC"
    return f"<!date^{at.timestamp():.0f}^{{date_short}} {{time}}|{fallback}>"


def plain(text: str, length: int = TEXT_LENGTH) -> Block:
    return {"type": "plain_text", "text": shorten(text, length), "emoji": False}


def _mrkdwn(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text, 150)}


def section(mrkdwn: str, accessory: Block | None = None) -> Block:
    block = {"type": "section", "text": _mrkdwn(mrkdwn)}
    return {**block, "accessory": accessory} if accessory else block


def context(mrkdwn: str) -> Block:
    return {"type": "context", "elements": [_mrkdwn(mrkdwn)]}


def button(
    label: str,
    action: Button,
    value: str,
    style: Literal["primary", "danger"] | None = None,
    *,
    nth: int | None = None,
) -> Block:
    """`nth` tells apart buttons of one action in one row, which Slack requires."""
    action_id = action.value if nth is None else f"{action}:{nth}"
    element = {"type": "button", "text": plain(label, 75), "action_id": action_id, "value": value}
    return {**element, "style": style} if style else element


def buttons(*elements: Block) -> Block:
    return {"type": "actions", "elements": [*elements]}


def spans(text: str, **style: bool) -> list[Block]:
    # Rich text is not parsed. Even so, no string in it holds a whole mention.
    styled = {"style": style} if style else {}
    return [
        {"type": "text", "text": part, **styled}
        for part in re.split(r"(?<=<)(?=[!@])", text)
        if part
    ]


def rich(kind: Literal["section", "quote", "preformatted"], elements: list[Block]) -> Block:
    return {"type": "rich_text", "elements": [{"type": f"rich_text_{kind}", "elements": elements}]}


def literal(text: str) -> list[Block]:
    """All of the text in a fixed-width box, or in several where one message cannot hold it."""
    return [rich("preformatted", spans(part)) for part in split_text(text or " ", MESSAGE_LENGTH)]


def quoted(text: str) -> list[Block]:
    return [rich("quote", spans(part)) for part in split_text(text or " ", MESSAGE_LENGTH)]


def split_text(text: str, length: int) -> Iterator[str]:
    """Parts that add up to the text, cut after a line or a word where there is one."""
    while len(text) > length:
        cut = text.rfind("\n", 0, length) + 1 or text.rfind(" ", 0, length) + 1 or length
        yield text[:cut]
        text = text[cut:]
    if text:
        yield text


def text_length(value: Any) -> int:
    """The characters that a block, or a list of them, shows."""
    match value:
        case {"text": str(text)}:
            return len(text)
        case dict():
            return sum(map(text_length, value.values()))
        case list():
            return sum(map(text_length, value))
    return 0


def messages(notification: str, blocks: Iterable[Block]) -> list[Message]:
    """Blocks in as few messages as hold them. `notification` is mrkdwn."""
    pages: list[list[Block]] = [[]]
    for block in blocks:
        page = pages[-1]
        # The slack lets a heading stay with a box that fills a message by itself.
        too_long = text_length([*page, block]) > MESSAGE_LENGTH + 1_000
        if page and (too_long or len(page) == BLOCKS_IN_MESSAGE):
            pages.append([])
        pages[-1].append(block)
    return [
        {"text": _fitted(notification) if number == 0 else tr("(continued)"), "blocks": page}
        for number, page in enumerate(pages)
    ]


def _fitted(notification: str) -> str:
    kept = notification[:NOTIFICATION_BYTES]
    if not kept.isascii():
        totals = [*accumulate(map(_bytes_in_slack, kept))]
        kept = kept[: bisect_right(totals, NOTIFICATION_BYTES)]
    return kept if kept == notification else re.sub(r"&[a-z]*$|<[^>]*$", "", kept) + "…"


def _bytes_in_slack(character: str) -> int:
    is_emoji = unicodedata.category(character) in ("So", "Sk", "Me", "Cn")
    return _SHORTCODE_BYTES if is_emoji else len(character.encode())


def notice(text: str, *extra: Block) -> list[Message]:
    """A plain sentence from the bot."""
    return messages(escape(text), [section(escape(text)), *extra])


def listing(lines: Iterable[str]) -> list[Block]:
    """Lines of mrkdwn, each shorter than a block, in as few sections as hold them."""
    return [section(part) for part in split_text("\n".join(lines), TEXT_LENGTH)]
