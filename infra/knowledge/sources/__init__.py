"""Where documents come from: folders, files, pages, whole sites and services."""

from infra.knowledge.sources.connectors import normalise
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.listing import entries
from infra.knowledge.sources.location import is_url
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
