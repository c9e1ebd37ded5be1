"""What a source tells a sync. A source only lists and fetches: the sync decides all else.

A connector is a function from a `Listing` to a stream of these events. It raises
SourceUnavailable if it cannot go on. What it has yielded until then is kept.
"""

import datetime
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.types import Skipped
from infra.knowledge.types import EVERYONE, Audience
from infra.readers.document import Document, Unreadable


@dataclass(frozen=True)
class Listing:
    """What a connector is asked for."""

    location: str
    settings: Settings
    base_url: str | None = None
    guard: Guard | None = None
    """Set for a source that was added from Slack. Every request must then pass it."""
    cursor: str | None = None
    """The last one that the source yielded. With none, it lists everything."""
    stored: Collection[str] = ()
    """The ids that the index holds, for a service whose listing may omit some."""
    is_stored: Callable[["Change"], bool] = lambda change: False
    """Whether the index has this very version, for a connector that fetches in batches."""
    only: Collection[str] = ()
    """Ids that the service has said are changed. If there are any, list these and no others."""
    erased: Mapping[str, float] = field(default_factory=dict)
    """When each thread or person was erased, by id."""
    mirror: bool = False
    """Each document has its own readers, so restricted ones are listed too."""
    recent_accounts: Collection[str] = ()
    """Those whose names are stored and fresh, for a service that tells them one at a time."""


@dataclass(frozen=True)
class ChatThread(Document):
    """What people said to each other. It ranks below documents, and can be erased by author."""

    authors: Mapping[str, float] = field(default_factory=dict)
    """When each first wrote in it, by id."""


Content = Callable[[], Awaitable[bytes | Document]]


@dataclass(frozen=True)
class Change:
    """A document that exists, whether or not it has changed. Yield each once in a sync."""

    id: str
    """Stays the same when the document is edited or renamed, if the source can tell."""
    name: str
    """What reports and citations call it."""
    content: Content
    """A file, or a document that needs no reader. It may raise ContentUnavailable, which keeps the
    old text, or Unreadable, which does not."""
    filename: str = ""
    """Chooses the reader for a file."""
    version: str | None = None
    """While this stays the same, `content` is not called. None means that it always is."""
    date: datetime.date | None = None
    """Of the last change, where a system records that. A file's time only shows when it was copied.

    A date that the document itself states comes first."""
    link: str | None = None
    address: str | None = None
    """Its real path or URL. Every restricted source that holds this address narrows it."""
    audience: Audience = EVERYONE
    """Its own rights, which can only narrow those of its source."""
    title: str | None = None
    """Where the source keeps it apart from the content."""
    author: str | None = None
    """Who wrote it, where the source says."""
    owner: str | None = None
    """The email address of whoever looks after it. Disputes go to them."""


@dataclass(frozen=True)
class Removed:
    """A document that must go now, whatever becomes of the rest of the listing."""

    id: str
    reason: str | None = None
    """Why one that still exists is left out, for the report: its rights, say."""
    name: str | None = None


@dataclass(frozen=True)
class Extent:
    """A place that the source has turned out to cover, through a link or a redirect."""

    address: str
    documents: int | None = None
    """How many are to come, for the time left."""


@dataclass(frozen=True)
class Readers:
    """Who may read the source itself, in the service's own ids. Yield this before any document.

    If one of them is lost, the source is withheld until an admin confirms its audience.
    """

    ids: frozenset[str]


@dataclass(frozen=True)
class Cursor:
    """Where a later sync may start. It is kept once all that came before it is stored."""

    value: str


@dataclass(frozen=True)
class Complete:
    """The listing has named every document, so all others are gone. Nothing else says so."""

    certain: bool = False
    """Unless it is, the loss of most documents waits for an admin or for a day."""


Event = Change | Skipped | Removed | Extent | Readers | Cursor | Complete
Connector = Callable[[Listing], AsyncGenerator[Event]]


class ContentUnavailable(VouchError):
    """One document cannot be had just now. Its old text stays, and the next sync tries again."""


class ContentDenied(Unreadable):
    """One document is refused to Vouch's account. Its old text goes, and each sync asks again."""
