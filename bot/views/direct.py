"""What is said when a channel's question is answered in a direct message."""

from collections.abc import Sequence

from bot.views.kit.blocks import (
    Block,
    Message,
    context,
    escape,
    link,
    mention,
    messages,
    quoted,
    section,
)
from infra.text import shorten
from infra.text.catalogue import tr

_QUESTION_LENGTH = 500
_MOST_TITLES = 5


def introduction(question: str, channel: str, url: str, why: str) -> Message:
    asked = tr("You asked in {channel}.", channel=f"<#{channel}>")
    blocks = [
        *quoted(shorten(question, _QUESTION_LENGTH)),
        context(" ".join(filter(None, [asked, why, link(url, tr("Open the thread"))]))),
    ]
    return messages(escape(question, _QUESTION_LENGTH) or asked, blocks)[0]


def own_documents() -> str:
    return tr("Documents that not everyone may open seem to answer it, so only you get this.")


def personal(titles: Sequence[str]) -> list[Block]:
    """Above the button that would send a text out of a direct message."""
    named = [escape(title, 100) for title in titles[:_MOST_TITLES]]
    more = [tr("{count:,} more", count=len(titles) - len(named))] * (len(titles) > len(named))
    warning = tr(
        "🔒 *This may draw on documents that not everyone may open:* {titles}. Whoever receives it "
        "may have no right to them, so read it before you send it.",
        titles=", ".join([*named, *more]),
    )
    return [section(warning)] if titles else []


def outsiders_here(asker: str) -> list[Message]:
    text = tr(
        "Guests or people from another company can read this channel, so I am answering {who} in "
        "a direct message.",
        who=mention(asker),
    )
    return messages(text, [section(text)])
