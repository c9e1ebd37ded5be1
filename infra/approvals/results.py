"""The shapes of `Result.data` for the built-in tools, which graphs read without the tools."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from infra.text.catalogue import StoredText

SEARCH = "search"
LINK = "link"
CODE = "code"
# These change nothing. Any other tool may.
ONLY_READ = (SEARCH, LINK)

Limit = Literal["time", "memory", "processes", "output", "disk"]


class Page(BaseModel, frozen=True):
    title: str
    url: str
    text: str
    score: float = 0.0
    published: date | None = None


class SearchResult(BaseModel, frozen=True):
    pages: list[Page]


class RunResult(BaseModel, frozen=True):
    ok: bool
    stage: Literal["imports", "program"]
    """Where it ended. Failing at `imports` means a missing package, not a bug."""
    output: str
    error: str = ""
    """Standard error, with the traceback."""
    limit: Limit | None = None
    limit_note: StoredText = ""
    """The limit that ended the run, with its value: "the time limit of 30 seconds"."""
    skipped_files: list[str] = []
    """Files that were written but not collected, each with its reason."""
    seconds: float = 0.0
