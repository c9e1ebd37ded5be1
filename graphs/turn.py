"""What goes into the assistant and what comes out."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal

from pydantic import BaseModel

from graphs.material.types import Material
from infra.approvals.types import Executor
from infra.conversations.files import File
from infra.knowledge.types import Scope
from infra.text import Language


class Turn(BaseModel, frozen=True):
    id: str
    text: str
    """Plain text as it was typed: no Slack markup, and no mention of the bot."""
    author: str
    """A display name."""
    scope: Scope = Scope()
    files: list[File] = []
    answers: str | None = None
    """The handed-off question that an expert answers here. It enters the memory, with no reply."""


SourceKind = Literal["document", "web", "person", "message", "attachment"]


class Source(BaseModel, frozen=True):
    number: int
    kind: SourceKind
    title: str
    name: str = ""
    """A document's path or a page's domain."""
    place: str = ""
    link: str | None = None


ReplyKind = Literal[
    "answer",  # Cited: written and checked, or quoted.
    "chat",
    "code",
    "question",  # One question back.
    "unknown",
    "handoff",  # Only where `RunContext.has_experts`.
    "failure",  # The front end offers to retry.
    "noted",  # Nothing to show.
]


class Reply(BaseModel, frozen=True):
    kind: ReplyKind
    text: str
    """Markdown, in which [1] is source 1. Front ends link sources only, never this text."""
    sources: list[Source] = []
    files: list[File] = []
    question: str = ""
    """The question as it stands alone."""
    tried: list[str] = []
    """For a hand-off: what was tried, a short sentence each."""


Stage = Literal["reading", "writing", "checking", "searching", "running"]


@dataclass(frozen=True)
class Progress:
    """On the custom stream: what the assistant is doing now."""

    stage: Stage


@dataclass(frozen=True)
class Draft:
    """On the custom stream: all of the unchecked text so far. A new try starts it afresh."""

    text: str


@dataclass(frozen=True)
class RunContext:
    """The run's configuration. It is not checkpointed, so a resume gets the current one."""

    executor: Executor | None = None
    """Without one, as in Studio, nothing can be searched or run."""
    language: Language | None = None
    """None follows the question."""
    length: Literal["short", "normal", "long"] = "normal"
    model: str | None = None
    has_experts: bool = False
    shows_drafts: bool = True
    """Streaming a reply costs CPU for each token, so it is done only for someone to see."""
    sensitive_topics: tuple[str, ...] = ()
    material: Material = field(default_factory=Material)
    asker_title: str = ""
    timezone: tzinfo = UTC
    """The asker's."""
