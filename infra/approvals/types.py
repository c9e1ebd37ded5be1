"""What is asked of an approver, and what comes of it. These are stored in checkpoints."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from infra.conversations.files import File

Decision = Literal["approve", "edit", "reject", "respond", "expired", "withdrawn"]


class Action(BaseModel, frozen=True):
    """All that runs. An approver can edit the text and nothing else."""

    tool: str
    text: str
    files: list[File] = []


class Request(BaseModel, frozen=True):
    """An action, with what an approver needs in order to judge it."""

    action: Action
    reason: str
    """Why it is wanted. This may tell of the conversation, so it never leaves it."""
    attempt: int | None = None
    """Which try this is, for an action that can be repaired."""
    failed_text: str | None = None
    failed_with: str | None = None
    """The last try and its error, where this request repairs one."""


class Result(BaseModel, frozen=True):
    """What a tool returned. All of it is untrusted."""

    text: str
    """The result as a model or a person reads it."""
    data: dict[str, Any] = {}
    """The same as JSON, in a shape of the tool's own."""
    files: list[File] = []
    ok: bool = True


class Outcome(BaseModel, frozen=True):
    decision: Decision
    action: Action
    """What was decided on: after an edit, the edited action."""
    decided_by: str = ""
    """A name to credit. Empty when the request expired."""
    note: str = ""
    """Why it was rejected or why the tool failed, or the text that stands in for a result."""
    run: Literal["not run", "finished", "failed", "interrupted"] = "not run"
    """`failed`: the tool itself broke. `interrupted`: a crash cut off what must not run twice."""
    result: Result | None = None


class ToolSpec(BaseModel, frozen=True):
    """All that graphs and cards know of a tool."""

    name: str
    title: str
    """Heads the card: "Search the web"."""
    description: str
    """Tells a model what the tool does, and for code, what is installed."""
    argument: str
    """The name of its one text argument: "query"."""
    max_length: int
    terms: str
    """Tells an approver where the text goes and what it can do there."""
    repeatable: bool = False
    """Whether a run that a crash cut off may be repeated under the same approval."""
    multiline: bool = False
    leaves_company: bool = False
    """Whether the text is sent outside, so that the card warns of secrets in it."""
    for_chat: bool = True
    """Whether the chat model may call it."""

    def problem_with(self, text: str) -> str | None:
        if not text.strip():
            return f"The {self.argument} is empty."
        if (length := len(text)) > self.max_length:
            return f"The {self.argument} has {length:,} characters, of {self.max_length:,} allowed."
        return None


class Executor(Protocol):
    """A graph's only way to act. It is bound to one thread."""

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        """The tools that can run here. No card is raised for any other."""

    async def carry_out(self, approval_id: str) -> Outcome:
        """Act on the stored decision, at most once; a second call replays the outcome."""
