"""What a connector declares, and the rules under which every connector's listing runs."""

import datetime
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace

import structlog

from infra import limits
from infra.config.settings import Settings
from infra.knowledge.sources.changes import (
    Change,
    Complete,
    Connector,
    ContentDenied,
    ContentUnavailable,
    Event,
    Listing,
    Removed,
)
from infra.knowledge.sources.connectors.api import Denied, RequestFailed
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.rights import Rights
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.readers.document import Document
from infra.readers.formats import TOO_LARGE, is_supported, why_unsupported
from infra.text.catalogue import mark

log = structlog.get_logger()

RESTRICTED = mark("restricted, so it is left out")
RIGHTS_UNKNOWN = mark("its rights cannot be read, so it is left out")
# What reading a reply raises when the reply is not of the shape that the service documents.
MISSHAPEN = (KeyError, IndexError, TypeError, AttributeError, ValueError)
_UNEXPECTED = mark("an unexpected reply")


def _as_web_address(address: str) -> str:
    return str(web_address(address))


@dataclass(frozen=True)
class Service:
    name: str
    changes: Connector
    """Names every document and returns, or raises. Its listing's location has no prefix."""
    spell: Callable[[str], str] = _as_web_address
    """One spelling for an address. Raises VouchError with the right form."""
    hosts: str | None = None
    """A pattern for the hosts whose addresses are recognised without the prefix."""
    self_hosted: bool = True
    """Requests go to the address's own host, so an address from Slack must pass the guard."""
    caveat: str | None = None
    """What an admin must know when they add such a source."""
    check: Callable[[Settings], Awaitable[str | None]] | None = None
    """Tries the credential for the doctor, and says whose it is. None means that none is set."""
    rights: Rights | None = None
    """Who may open each document. Without this, a source cannot be mirrored."""
    matches_by_email: bool = True
    """Its rights name people by their addresses, and not by their ids in Slack."""
    has_credential: Callable[[Settings, str], bool] = lambda settings, address: True
    """Whether that address is read with one. It is then withheld when its sync is overdue."""
    knows_audience: bool = False
    """Each document brings its own, so nobody need state the source's."""

    async def sync(self, listing: Listing) -> AsyncGenerator[Event]:
        """The connector's changes, and `Complete` if it came to their end.

        A page that the account can no longer see is simply not listed. So a complete listing is
        believed however much it lacks: to hold the removal back would show restricted text.
        """
        try:
            await self.require_allowed(listing)
            with listing_failures(self.name):
                async with aclosing(self.changes(listing)) as events:
                    async for event in events:
                        yield _contained(event) if isinstance(event, Change) else event
        except SourceGone:
            yield Complete(certain=True)
            raise
        if not listing.only:
            yield Complete(certain=True)

    async def require_allowed(self, listing: Listing) -> None:
        if listing.guard and self.self_hosted:
            await listing.guard.check_again(listing.location.removeprefix("file://"))


@contextmanager
def listing_failures(name: str) -> Iterator[None]:
    """A request that fails, or a reply of the wrong shape, ends the whole listing."""
    try:
        yield
    except RequestFailed as error:
        raise SourceUnavailable(
            "{name} could not be listed ({cause}).", name=name, cause=error
        ) from error
    except MISSHAPEN as error:
        log.error("listing_misshapen", service=name, exc_info=error)
        raise SourceUnavailable(
            "{name} could not be listed ({cause}).", name=name, cause=_UNEXPECTED
        ) from error


def if_readable(change: Change, size: int | None = None) -> Change | Removed:
    """Spare the download of a file that no reader would take."""
    if not is_supported(change.filename):
        return Removed(change.id, why_unsupported(change.filename), change.name)
    if (size or 0) > limits.DOCUMENT_BYTES:
        return Removed(change.id, TOO_LARGE, change.name)
    return change


def date_of(timestamp: str | None) -> datetime.date | None:
    return datetime.date.fromisoformat(timestamp[:10]) if timestamp else None


def _contained(change: Change) -> Change:
    """Have one bad document cost only itself. One that is refused loses its old text too."""

    async def content() -> bytes | Document:
        try:
            return await change.content()
        except Denied as error:
            raise ContentDenied(
                mark("Vouch's account may not read it ({cause})", cause=error)
            ) from error
        except MISSHAPEN as error:
            raise ContentUnavailable(_UNEXPECTED) from error

    return replace(change, content=content)
