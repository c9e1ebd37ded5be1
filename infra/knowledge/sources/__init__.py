"""Where documents come from: folders, files, pages and whole sites."""

from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.listing import entries
from infra.knowledge.sources.location import is_url, normalise
from infra.knowledge.sources.types import CrawlLimits, Entry, Skipped, SourceUnavailable

__all__ = [
    "CrawlLimits",
    "Entry",
    "Guard",
    "Skipped",
    "SourceUnavailable",
    "entries",
    "is_url",
    "normalise",
]
