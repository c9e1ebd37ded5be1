"""What goes into the assistant and what comes out."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal, Protocol

from pydantic import BaseModel

from graphs.material.types import Material
from infra.approvals.types import Action, Executor
from infra.conversations.files import File
from infra.knowledge.search.access import Access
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
    documents: list[str] = []
    """References to what that question may draw on, since a model may have worded it."""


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
    """It answers only in part, and the asker may hand the question on."""
    documents: list[str] = []
    """References to all that it may draw on. It is shown only while `Access` has lost none."""


Stage = Literal["reading", "writing", "checking", "searching", "running"]


@dataclass(frozen=True)
class Progress:
    """On the custom stream: what the assistant is doing now."""

    stage: Stage
    done: float = 0
    """The share of a long run that is over, where its tool says."""


@dataclass(frozen=True)
class Draft:
    """On the custom stream: all of the unchecked text so far. A new try starts it afresh."""

    text: str
    documents: tuple[str, ...] = ()
    """As in a reply."""


@dataclass(frozen=True)
class Edit:
    before: Action
    after: Action
    documents: tuple[str, ...] = ()
    """Those that the edited request drew on, and so `after` too."""


class Records(Protocol):
    """What is stored of the thread outside its checkpoints."""

    async def edits_before_retry(self, turn_id: str) -> list[Edit]:
        """What approvers edited in the turn's earlier tries, oldest first."""

    async def keep_file(self, name: str, content: bytes) -> File: ...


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
    access: Access | None = None
    """What the conversation may see now. Without it, the turn's own scope stands."""
    records: Records | None = None
    material: Material = field(default_factory=Material)
    asker_title: str = ""
    timezone: tzinfo = UTC
    """The asker's."""
