"""Telling a bot's posts apart by what they show, without the cost of laying them out."""

from bot.views.reply import DRAFT_LABEL
from infra.localslack.surfaces import Message

_DECIDING = {"Approve", "Send to approvers"}
_ENDING = {"Retry", "Change question"}


def buttons_of(post: Message, *, ever: bool = False) -> dict[str, str]:
    """Each label with its value. `ever` includes buttons that an update has removed."""
    return {
        button["text"]["text"]: button.get("value", "")
        for blocks in [*(post.earlier_blocks if ever else ()), post.blocks]
        for block in blocks
        if block["type"] == "actions"
        for button in block["elements"]
    }


def is_card(post: Message) -> bool:
    return not _DECIDING.isdisjoint(buttons_of(post, ever=True))


def is_open_card(post: Message) -> bool:
    return not _DECIDING.isdisjoint(buttons_of(post))


def is_draft(post: Message) -> bool:
    return DRAFT_LABEL in str(post.blocks[:1])


def is_ending(post: Message) -> bool:
    """An answer or an error. Vouch puts a button under those; the baseline posts bare text."""
    return not _ENDING.isdisjoint(buttons_of(post)) or not (post.blocks or post.files)


def shown_at(post: Message) -> float:
    """An answer may take the place of its draft."""
    return float(post.edited or post.ts)
