"""What a reindex tells people, while it runs and when it ends."""

import time
from collections.abc import Awaitable, Callable
from typing import Literal

from pydantic import BaseModel

from infra.text.catalogue import StoredText


class SyncProgress(BaseModel, frozen=True):
    stage: Literal["waiting", "reading", "embedding", "storing"]
    source: str | None = None
    done: int = 0
    total: int | None = None
    rate: float | None = None
    """Documents a second, or passages where there is no source."""

    @property
    def seconds_left(self) -> float | None:
        return (self.total - self.done) / self.rate if self.total and self.rate else None


OnProgress = Callable[[SyncProgress], Awaitable[None]]


async def unwatched(progress: SyncProgress) -> None:
    """For work that nobody follows."""


def timed(progress: OnProgress) -> OnProgress:
    """Add the rate to each report, once there has been a second to measure it by."""
    began: dict[str, float] = {}

    async def report(now: SyncProgress) -> None:
        if now.stage != "waiting" and now.rate is None:
            work = now.source or now.stage
            if not now.source and not now.done:
                # A count of passages starts again with each long document.
                began.pop(work, None)
            seconds = time.monotonic() - began.setdefault(work, time.monotonic())
            if seconds >= 1 and now.done:
                now = now.model_copy(update={"rate": now.done / seconds})
        await progress(now)

    return report


class FileNote(BaseModel, frozen=True):
    name: str
    reason: StoredText


class Unmatched(BaseModel, frozen=True):
    """What a mirror cannot tell, and so gives to nobody."""

    accounts: int
    """Its readers who are nobody in Slack."""
    groups: int
    """Those whose members the service hides."""
    left_out: int
    """Members of Slack whom even its widest default group lacks. Channels then go without."""


class SourceReport(BaseModel):
    location: str
    added: list[str] = []
    changed: list[str] = []
    removed: list[str] = []
    unchanged: int = 0
    skipped: list[FileNote] = []
    warned: list[FileNote] = []
    """Files that are indexed, with some part left out or in doubt."""
    failure: StoredText | None = None
    """Why the source could not be listed. It then keeps the documents that it had."""
    is_gone: bool = False
    """The failure is that the source itself is gone or closed, so its documents went too."""
    is_closed: bool = False
    """It seems gone or closed, though that may pass. Its documents stay, and are withheld."""
    unmatched: Unmatched | None = None


class Report(BaseModel, frozen=True):
    version: int
    sources: list[SourceReport]
    embedded: int
    """Passages whose vectors had to be computed."""
    seconds: float

    @property
    def added(self) -> int:
        return sum(len(source.added) for source in self.sources)

    @property
    def changed(self) -> int:
        return sum(len(source.changed) for source in self.sources)

    @property
    def removed(self) -> int:
        return sum(len(source.removed) for source in self.sources)

    @property
    def unchanged(self) -> int:
        return sum(source.unchanged for source in self.sources)

    @property
    def skipped(self) -> list[FileNote]:
        return [file for source in self.sources for file in source.skipped]

    @property
    def warned(self) -> list[FileNote]:
        return [file for source in self.sources for file in source.warned]

    @property
    def failed(self) -> list[SourceReport]:
        return [source for source in self.sources if source.failure]
