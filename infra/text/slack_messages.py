"""What a Slack message holds besides its own text: blocks, pasted tables and forwarded messages."""

from collections.abc import Iterator, Mapping
from typing import Any

from infra.text.mrkdwn import as_typed

Json = Mapping[str, Any]


def text_of(message: Json, without: str | None = None) -> str:
    """All that it says. An app's text is often only a summary of its blocks and attachments."""
    parts = [message.get("text") or ""]
    if message.get("bot_id"):
        laid_out = (block for block in message.get("blocks") or () if block["type"] != "rich_text")
        parts += [text for block in laid_out for text in _texts(block)]
        for each in _enclosed(message):
            if each not in shared_in(message):
                parts += [each.get(key) or "" for key in ("pretext", "title", "text")]
                parts += [f"{f.get('title')}: {f.get('value')}" for f in each.get("fields") or ()]
                parts += _texts(each.get("blocks"))
    return as_typed("\n".join(dict.fromkeys(filter(None, parts))), without)


def shared_in(message: Json) -> list[Json]:
    """A pasted link to a message unfurls into the same shape as a forward."""
    return [a for a in _enclosed(message) if a.get("is_share") or a.get("is_msg_unfurl")]


def tables_in(message: Json) -> list[list[list[str]]]:
    """Each table that was pasted into it, as rows of cells."""
    own = (each for each in _enclosed(message) if each not in shared_in(message))
    return [
        [["".join(_texts(cell)) for cell in row] for row in block.get("rows") or ()]
        for holder in (message, *own)
        for block in holder.get("blocks") or ()
        if block.get("type") == "table"
    ]


def _enclosed(message: Json) -> list[Json]:
    return message.get("attachments") or []


def _texts(node: Any) -> Iterator[str]:
    """The text anywhere inside a block or a table's cell, in order."""
    match node:
        case {"type": "button"}:
            pass
        case {"text": str(text)} | {"url": str(text)}:
            yield text
        case {"type": "raw_number", "value": number}:
            yield str(number)
        case {"type": "user", "user_id": id}:
            yield f"@{id}"
        case {"type": "emoji", "name": name}:
            yield f":{name}:"
        case dict():
            yield from _texts([*node.values()])
        case list():
            for child in node:
                yield from _texts(child)
