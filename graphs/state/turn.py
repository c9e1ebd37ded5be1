"""What goes into the assistant and what comes out."""

from typing import Literal

from pydantic import BaseModel

from infra.conversations.files import File
from infra.knowledge.types import Scope


class Turn(BaseModel, frozen=True):
    id: str
    text: str
    """Plain text as it was typed: no Slack markup, and no mention of the bot."""
    author: str
    """A display name."""
    scope: Scope
    files: list[File] = []
    answers: str | None = None
    """The handed-off question that an expert answers here. It enters the memory, with no reply."""
    documents: list[str] = []
    """References to what that question may draw on, since a model may have worded it."""
    wants_search: bool = False
    """The asker clicked Search the web, and the text is the query."""


SourceKind = Literal["document", "web", "person", "message", "attachment", "tool"]


class Source(BaseModel, frozen=True):
    number: int
    kind: SourceKind
    title: str
    name: str = ""
    """A document's path or a page's domain."""
    place: str = ""
    link: str | None = None
    date: str = ""
    passage_ids: list[int] = []


ReplyKind = Literal[
    "answer",  # Cited: written and checked, or quoted.
    "chat",
    "code",
    "question",  # One question back.
    "unknown",
    "handoff",  # Only where `RunContext.has_experts`.
    "dispute",  # Only where `RunContext.takes_disputes`. The front end sends it on.
    "failure",  # The front end offers to retry.
    "noted",  # Nothing to show.
]


WayOn = Literal["search", "expert"]


class Reply(BaseModel, frozen=True):
    kind: ReplyKind
    text: str
    """Markdown, in which [1] is source 1. Front ends link only sources and `links`."""
    sources: list[Source] = []
    files: list[File] = []
    question: str = ""
    """The question as it stands alone."""
    tried: list[str] = []
    """For a hand-off: what was tried, a short sentence each."""
    links: list[str] = []
    """The addresses in the text that a cited source holds, to the letter."""
    offers_expert: bool = False
    """It leaves the question open, and the asker may hand that on."""
    ways_on: list[WayOn] = []
    """Buttons for an asker whom a quote does not help. Only a click leaves the question open."""
    offers_note: str = ""
    """A line about the asker, which they may add to their settings."""
    documents: list[str] = []
    """References to all that it may draw on. It is shown only while `Access` has lost none."""
    disputed: int | None = None
    """The passage that the member says is wrong."""
    conflict: list[int] = []
    """Two passages that were found to disagree."""

    @property
    def cited(self) -> list[int]:
        return [*dict.fromkeys(id for source in self.sources for id in source.passage_ids)]
