"""A Slack message's files, pasted tables and forwards, as the inbox stores them."""

import csv
import io

from yarl import URL

from bot.slack.files import attachment
from bot.slack.ids import is_user
from bot.slack.markup import mentioned
from infra.conversations.threads import Thread
from infra.conversations.turns.inbox import Attachment, Forward
from infra.text import storable
from infra.text.mrkdwn import as_typed, references
from infra.text.slack_messages import Json, shared_in, tables_in

_FROM_PEOPLE = (None, "file_share", "thread_broadcast")
_SLACKBOT = "USLACKBOT"


def attachments_of(message: Json) -> list[Attachment]:
    """Its files and those of what it forwards, then each pasted table as a CSV file."""
    files = [
        attachment(file)
        for holder in (message, *shared_in(message))
        for file in holder.get("files") or ()
        if file.get("mode") != "tombstone"
    ]
    tables = [table for holder in (message, *shared_in(message)) for table in tables_in(holder)]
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
        for each in shared_in(message)
        if (text := as_typed(each.get("text") or ""))
    ]


def references_in(message: Json) -> list[str]:
    """The people and channels that it, or what it forwards, gives by id alone."""
    texts = (holder.get("text") or "" for holder in (message, *shared_in(message)))
    return references(" ".join(texts))


def is_from_a_person(message: Json) -> bool:
    """Or from an app in a person's name. Not a note that someone has joined, nor Slackbot's."""
    return message.get("user") not in (None, _SLACKBOT) and message.get("subtype") in _FROM_PEOPLE


def names_a_colleague(message: Json) -> bool:
    """A group or @here is how people ask a whole channel, so only a person counts."""
    return any(map(is_user, mentioned(message.get("text") or "")))


def permalink(api_url: str, thread: Thread, ts: str) -> str:
    """Slack's own host leads a member on to their workspace, which spares a call for each link."""
    url = URL(api_url).origin() / "archives" / thread.channel / f"p{ts.replace('.', '')}"
    return str(url if ts == thread.ts else url.with_query(thread_ts=thread.ts, cid=thread.channel))


def _as_csv(rows: list[list[str]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return storable(out.getvalue())
