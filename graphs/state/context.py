"""What a run is given besides its turn, and what it reports while it works."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal, Protocol

from graphs.state.thread import Message, ThreadContent
from infra.approvals.types import Action, Executor
from infra.conversations.files import File
from infra.knowledge.search.access import Access
from infra.text import Language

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

    access: Access
    """What the conversation may see now."""
    executor: Executor | None = None
    """Without one, as in Studio, nothing can be searched or run."""
    language: Language | None = None
    """None follows the question."""
    length: Literal["short", "normal", "long"] = "normal"
    model: str | None = None
    has_experts: bool = False
    takes_disputes: bool = False
    is_uncalled: bool = False
    """Nobody called Vouch. Only a whole answer is `answer`, and what is for a person is `noted`."""
    instructions: str = ""
    """An admin's, for this channel. The writer is given them, and the check never is."""
    shows_drafts: bool = True
    """Streaming a reply costs CPU for each token, so it is done only for someone to see."""
    sensitive_topics: tuple[str, ...] = ()
    records: Records | None = None
    thread: ThreadContent = field(default_factory=ThreadContent)
    read_channel: Callable[[], Awaitable[Sequence[Message]]] | None = None
    """Gives the recent messages of the conversation's own channel, oldest first."""
    asker_title: str = ""
    asker_notes: str | None = None
    """What the asker keeps about themselves, and empty outside their direct messages. None for
    one who has no settings, such as a workflow."""
    timezone: tzinfo = UTC
    """The asker's."""
