"""A thread's own messages and files. Each run gathers them afresh, and no checkpoint holds them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Message:
    """What someone wrote in the thread, or what was forwarded into it."""

    author: str
    text: str
    link: str | None
    sent: str = ""
    """The asker's local date and time."""
    forwarded: bool = False
    """The message that asks forwards it."""
    is_new: bool = True
    """It came after the assistant's last turn here."""


@dataclass(frozen=True)
class Part:
    """A passage of an attachment."""

    place: str
    """The page, slide, sheet or heading. May be empty."""
    text: str


@dataclass(frozen=True)
class Attachment:
    name: str
    link: str | None
    parts: tuple[Part, ...]
    is_new: bool = True
    """It came with this message, and not earlier in the thread."""


@dataclass(frozen=True)
class Picture:
    name: str
    link: str | None
    data_url: str


@dataclass(frozen=True)
class Unread:
    name: str
    reason: str
    partly: bool = False
    """Some of it was read, and the reason says how much."""
    runnable: bool = False
    """A program can still be given it."""
    is_new: bool = True
    """The asker has yet to be told."""


@dataclass(frozen=True)
class ThreadContent:
    messages: tuple[Message, ...] = ()
    """Oldest first, without the message that asks and without the assistant's own."""
    attachments: tuple[Attachment, ...] = ()
    pictures: tuple[Picture, ...] = ()
    unread: tuple[Unread, ...] = ()
    deleted: frozenset[str] = frozenset()
    """The ids of stored files whose messages no longer hold them."""

    def __bool__(self) -> bool:
        return bool(self.messages or self.attachments or self.pictures)
