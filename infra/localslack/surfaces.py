"""What people look at: messages, modals and Home. Each object follows later updates."""

import mimetypes
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from infra.localslack.blocks.layout import lay_out, lay_out_attachment
from infra.localslack.blocks.markup import Tree, find, from_mrkdwn, readable
from infra.localslack.delivery import Event
from infra.localslack.directory import APP, BOT, BOT_ID, OTHER_BOT_ID, TEAM, Directory, Json
from infra.localslack.errors import Impossible


@dataclass
class File:
    id: str
    name: str
    url: str
    user: str
    content: bytes = field(repr=False)
    title: str = ""

    @property
    def mimetype(self) -> str:
        return mimetypes.guess_type(self.name)[0] or "application/octet-stream"

    def wire(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "title": self.title or self.name,
            "user": self.user,
            "mimetype": self.mimetype,
            "filetype": PurePosixPath(self.name).suffix[1:].lower(),
            "size": len(self.content),
            "mode": "hosted",
            "file_access": "visible",
            "url_private": self.url,
            "url_private_download": self.url,
            "permalink": f"{self.url.rsplit('/', 3)[0]}/page/files/{self.id}",
        }


@dataclass(eq=False, kw_only=True, repr=False)
class Surface:
    directory: Directory
    blocks: list[Json] = field(default_factory=list)
    earlier_blocks: list[list[Json]] = field(default_factory=list)

    @property
    def tree(self) -> Tree:
        return lay_out(self.blocks)

    @property
    def content(self) -> str:
        """The text as a person reads it, without markup or buttons."""
        return readable(self.tree, self.directory).removesuffix("\n")

    @property
    def buttons(self) -> list[str]:
        return [button["text"]["text"] for button in find(self.tree, "button")]

    @property
    def links(self) -> list[str]:
        return [link["href"] for link in find(self.tree, "a")]

    def show(self, blocks: list[Json]) -> None:
        self.earlier_blocks.append(self.blocks)
        self.blocks = blocks

    def button(self, label: str, *, nth: int = 0, stale: bool = False) -> Json:
        """With stale, also a button that has since gone, as on a screen not yet refreshed."""
        for blocks in [self.blocks, *(reversed(self.earlier_blocks) if stale else ())]:
            found = [b for b in find(lay_out(blocks), "button") if b["text"]["text"] == label]
            if nth < len(found):
                return found[nth]
        raise Impossible(f"There is no button {label!r} on {self!r}.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.content[:300]!r} buttons={self.buttons}>"


@dataclass
class Stream:
    expires: float
    mode: str | None = None


@dataclass(eq=False, kw_only=True, repr=False)
class Message(Surface):
    channel: str
    ts: str
    user: str
    text: str = ""
    thread_ts: str | None = None
    parent_user: str | None = None
    metadata: Json | None = None
    files: list[File] = field(default_factory=list)
    attachments: list[Json] = field(default_factory=list)
    """Forwarded messages and pasted tables, which are in neither its text nor its blocks."""
    through_app: bool = False
    """A person had an app post it in their name."""
    only_for: str | None = None
    edited: str | None = None
    deleted: bool = False
    stream: Stream | None = None
    was_streamed: bool = False
    as_announced: tuple[str, list[Json]] = ("", [])
    events: list[Event] = field(default_factory=list)

    @property
    def root_ts(self) -> str:
        return self.thread_ts or self.ts

    @property
    def thread_id(self) -> str:
        return f"{self.channel}:{self.root_ts}"

    @property
    def tree(self) -> Tree:
        body = lay_out(self.blocks) if self.blocks else from_mrkdwn(self.text)
        return [*body, *map(lay_out_attachment, self.attachments)]

    @property
    def streaming(self) -> bool:
        return self.stream is not None and time.monotonic() < self.stream.expires

    @property
    def acknowledged(self) -> bool:
        return any(event.acknowledged for event in self.events)

    @property
    def mentions(self) -> set[str]:
        """The ids, and the words channel, here and everyone, that it mentions now."""
        return _mentions(self.text, self.blocks)

    @property
    def notified(self) -> set[str]:
        """Whom its mentions notified when it was posted or streamed. Edits notify nobody."""
        if self.only_for:
            return set()
        return self.directory.reached_by(_mentions(*self.as_announced), self.channel) - {self.user}

    def wire(self, *, all_metadata: bool = True) -> Json:
        author = self.directory.people[self.user]
        metadata = self.metadata
        if metadata and not all_metadata:
            metadata = {"event_type": metadata["event_type"]}
        optional = {
            # A workflow has no user.
            **({"subtype": "bot_message", "username": author.name} if author.is_workflow else {}),
            "user": None if author.is_workflow else self.user,
            "bot_id": OTHER_BOT_ID if self.through_app else author.bot_id,
            "app_id": APP if self.user == BOT else None,
            "blocks": self.blocks,
            "thread_ts": self.thread_ts,
            "parent_user_id": self.parent_user,
            "metadata": metadata,
            "files": [file.wire() for file in self.files],
            "attachments": self.attachments,
            "edited": self.edited and {"user": self.user, "ts": self.edited},
        }
        always = {"type": "message", "team": author.team, "ts": self.ts}
        return always | {"text": self.text} | {k: v for k, v in optional.items() if v}


def forwarded(message: Message) -> Json:
    """The attachment that Slack makes of a forwarded message."""
    files = {"files": [file.wire() for file in message.files]} if message.files else {}
    return files | {
        "is_share": True,
        "is_msg_unfurl": True,
        "author_id": message.user,
        "author_name": message.directory.people[message.user].name,
        "channel_id": message.channel,
        "ts": message.ts,
        "text": message.text,
        "fallback": message.text,
    }


def pasted(rows: Sequence[Sequence[str]]) -> Json:
    """The attachment that Slack makes of cells pasted from a spreadsheet."""
    cells = [[{"type": "raw_text", "text": cell} for cell in row] for row in rows]
    return {"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": cells}]}


def _mentions(text: str, blocks: list[Json]) -> set[str]:
    return {mention["id"] for mention in find(from_mrkdwn(text) + lay_out(blocks), "mention")}


@dataclass(eq=False, kw_only=True, repr=False)
class View(Surface):
    id: str
    user: str
    definition: Json = field(default_factory=dict)
    hash: str = ""
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return str(self.definition["title"]["text"])

    @property
    def inputs(self) -> dict[str, Json]:
        """The input elements by their labels."""
        return {block["label"]["text"]: block["element"] for block in find(self.tree, "input")}

    def define(self, definition: Json) -> None:
        self.definition = definition
        self.hash = secrets.token_hex(8)
        self.errors = {}
        self.show(definition["blocks"])

    def wire(self, values: Json | None = None) -> Json:
        return {
            "callback_id": "",
            "private_metadata": "",
            **self.definition,
            "id": self.id,
            "hash": self.hash,
            "team_id": TEAM,
            "app_id": APP,
            "bot_id": BOT_ID,
            "state": {"values": values or {}},
        }
