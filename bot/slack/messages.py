"""What a Slack message holds besides its own text: files, pasted tables and forwarded messages."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Any

from yarl import URL

from bot.slack.files import attachment
from infra.conversations.inbox import Attachment, Forward
from infra.conversations.threads import Thread
from infra.text import storable
from infra.text.mrkdwn import as_typed, references

Json = Mapping[str, Any]


def attachments_of(message: Json) -> list[Attachment]:
    """Its files and those of what it forwards, then each pasted table as a CSV file."""
    files = [
        attachment(file)
        for holder in (message, *_shared(message))
        for file in holder.get("files") or ()
        if file.get("mode") != "tombstone"
    ]
    tables = [
        block
        for holder in (message, *_enclosed(message))
        for block in holder.get("blocks") or ()
        if block.get("type") == "table"
    ]
    for number, table in enumerate(tables, 1):
        name = "pasted-table.csv" if number == 1 else f"pasted-table-{number}.csv"
        text = _as_csv(table)
        id = f"{message['ts']}/{name}"
        files.append({"id": id, "name": name, "size": len(text.encode()), "url": "", "text": text})
    return files


def forwards_of(message: Json) -> list[Forward]:
    return [
        {
            "author": each.get("author_id") or "",
            "author_name": storable(each.get("author_name") or each.get("author_subname") or ""),
            "text": text,
            "channel": each.get("channel_id") or "",
            "ts": str(each.get("ts") or ""),
            "link": storable(each.get("from_url") or ""),
        }
        for each in _shared(message)
        if (text := as_typed(each.get("text") or ""))
    ]


def references_in(message: Json) -> list[str]:
    """The people and channels that it, or what it forwards, gives by id alone."""
    texts = (holder.get("text") or "" for holder in (message, *_shared(message)))
    return references(" ".join(texts))


def text_of(message: Json, without: str | None = None) -> str:
    """All that it says. An app's text is often only a summary of its blocks and attachments."""
    parts = [message.get("text") or ""]
    if message.get("bot_id"):
        laid_out = (block for block in message.get("blocks") or () if block["type"] != "rich_text")
        parts += [text for block in laid_out for text in _texts(block)]
        for each in _enclosed(message):
            if each not in _shared(message):
                parts += [each.get(key) or "" for key in ("pretext", "title", "text")]
                parts += [f"{f.get('title')}: {f.get('value')}" for f in each.get("fields") or ()]
                parts += _texts(each.get("blocks"))
    return as_typed("\n".join(dict.fromkeys(filter(None, parts))), without)


def permalink(api_url: str, thread: Thread, ts: str) -> str:
    """Slack's own host leads a member on to their workspace, which spares a call for each link."""
    url = URL(api_url).origin() / "archives" / thread.channel / f"p{ts.replace('.', '')}"
    return str(url if ts == thread.ts else url.with_query(thread_ts=thread.ts, cid=thread.channel))


def _enclosed(message: Json) -> list[Json]:
    return message.get("attachments") or []


def _shared(message: Json) -> list[Json]:
    """A pasted link to a message unfurls into the same shape as a forward."""
    return [a for a in _enclosed(message) if a.get("is_share") or a.get("is_msg_unfurl")]


def _as_csv(table: Json) -> str:
    out = io.StringIO()
    rows = table.get("rows") or ()
    csv.writer(out).writerows(["".join(_texts(cell)) for cell in row] for row in rows)
    return storable(out.getvalue())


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
