"""What is said when a channel's question is answered in a direct message."""

from bot.views.kit.blocks import Message, context, escape, link, mention, messages, quoted, section
from infra.text import shorten
from infra.text.catalogue import tr

_QUESTION_LENGTH = 500


def introduction(question: str, channel: str, url: str) -> Message:
    asked = tr("You asked in {channel}.", channel=f"<#{channel}>")
    blocks = [
        *quoted(shorten(question, _QUESTION_LENGTH)),
        context(f"{asked} {link(url, tr('Open the thread'))}"),
    ]
    return messages(escape(question, _QUESTION_LENGTH) or asked, blocks)[0]


def outsiders_here(asker: str) -> list[Message]:
    text = tr(
        "Guests or people from another company can read this channel, so I am answering {who} in "
        "a direct message.",
        who=mention(asker),
    )
    return messages(text, [section(text)])
