"""What listing a source takes and yields."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from infra.config.settings import Settings
from infra.errors import VouchError


@dataclass(frozen=True)
class Entry:
    name: str
    """The path inside the folder, the name of a single file, or the URL."""
    filename: str
    """Chooses the reader."""
    link: str | None
    data: bytes = field(repr=False)
    modified: datetime | None = field(default=None, compare=False)
    address: str | None = field(default=None, compare=False)
    """Where it really is, after links and redirects."""


@dataclass(frozen=True)
class Skipped:
    name: str
    """A file or page. One that ends in a slash stands for everything under it."""
    reason: str
    keep: bool = False
    """The trouble may pass, so documents that were indexed before should stay."""

    def covers(self, name: str) -> bool:
        """Whether an old document that this run did not list should stay."""
        is_under = self.name.endswith("/") and name.startswith(self.name)
        return self.keep and (name == self.name or is_under)


@dataclass(frozen=True)
class CrawlLimits:
    depth: int = 5
    pages: int = 2_000
    seconds: float = 1_800
    request_seconds: float = 60
    pause_seconds: float = 0.1
    """The least time between two requests to a site on another machine."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.crawl_depth, settings.crawl_pages, settings.crawl_seconds)


class SourceUnavailable(VouchError):
    """The source cannot be listed at all. Its documents should stay."""


class SourceGone(SourceUnavailable):
    """The source itself is deleted, or closed to Vouch's account. Its documents must go."""
