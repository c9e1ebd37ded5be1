"""What is asked of an approver, and what comes of it. These are stored in checkpoints."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from infra import limits
from infra.approvals import arguments
from infra.approvals.schema import Schema
from infra.conversations.files import File
from infra.text.catalogue import StoredText, joined, mark

Decision = Literal["approve", "edit", "reject", "respond", "expired", "withdrawn"]


class Action(BaseModel, frozen=True):
    """All that runs. An approver can edit the text and nothing else."""

    tool: str
    text: str
    """For a tool with typed arguments, those as a JSON object."""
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
    documents: list[str] | None = None
    """The documents that the turn had read when it asked. None where that was not recorded."""


class Result(BaseModel, frozen=True):
    """What a tool returned. All of it is untrusted."""

    text: StoredText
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
    note: StoredText = ""
    """Why it was rejected or why the tool failed, or the text that stands in for a result."""
    run: Literal["not run", "finished", "failed", "interrupted", "skipped"] = "not run"
    """`failed`: the tool itself broke. `interrupted`: it was cut off, and may have had effect.
    `skipped`: a call that was made with it had gone wrong."""
    result: Result | None = None
    note_shown: bool = False
    """Whether the card shows a rejection's reason, so that a reply need not repeat it."""
    without_card: bool = False
    """Whether it ran under a grant or by the operator's leave, and troubled no approver."""
    shares_card: bool = False
    """Whether an earlier call is on the same card."""
    struck: bool = False
    """Whether it was rejected alone, out of a batch."""
    personal: bool = False
    """Whether it acted with the asker's own account."""

    @property
    def is_withdrawn(self) -> bool:
        """A call that was stopped before it had a card counts as withdrawn, but by nobody."""
        return self.decision == "withdrawn" and self.run != "skipped"

    @property
    def went_wrong(self) -> bool:
        return self.run in ("failed", "interrupted") or bool(self.result and not self.result.ok)


class ToolSpec(BaseModel, frozen=True):
    """All that graphs and cards know of a tool."""

    name: str
    title: StoredText
    """Heads the card: "Search the web"."""
    description: str
    """Tells a model what the tool does, and for code, what is installed."""
    argument: str = "arguments"
    """The name of its one text argument: "query"."""
    max_length: int = limits.ARGUMENTS_LENGTH
    terms: StoredText
    """Tells an approver where the text goes and what it can do there."""
    repeatable: bool = False
    """Whether a run that a crash cut off may be repeated under the same approval."""
    multiline: bool = False
    leaves_company: bool = False
    """Whether the text is sent outside, so that the card warns of secrets in it."""
    for_chat: bool = True
    """Whether the chat model may call it."""
    parameters: dict[str, Any] | None = None
    """A JSON Schema of typed arguments, in place of the one text."""
    version: str = ""
    """An approval holds only while this and `parameters` stay as they were."""
    server: str = ""
    """The MCP server that offers it. Such a tool is for members only."""
    hint: str = ""
    """What the operator tells a model of that server."""
    channels: list[str] | None = None
    """The only channels in which it is offered."""
    needs_card: bool = True
    """The ledger accepts False for a server's tool only."""
    grantable: bool = False
    """Whether approvers may allow it for a thread. That too holds for a server's tool only."""
    personal: bool = False
    """Whether it acts with the asker's own account, so that what it returns is theirs alone."""
    signs_in: bool = False
    """It runs nothing: its card asks the asker to connect their account."""

    @property
    def typed(self) -> Schema | None:
        return None if self.parameters is None else Schema(self.parameters)

    def is_defined_as(self, other: "ToolSpec") -> bool:
        definition = {"name", "version", "parameters"}
        return self.model_dump(include=definition) == other.model_dump(include=definition)

    def is_offered_in(self, channel: str | None) -> bool:
        return self.channels is None or channel in self.channels

    def text_of(self, given: dict[str, Any]) -> str:
        """An action's text, from the arguments of a model's call or of a form."""
        if schema := self.typed:
            return arguments.to_text(schema, given)
        text: str = given.get(self.argument, "")
        return text if self.multiline else " ".join(text.split())

    def summary(self, text: str) -> str:
        """An action's text as it reads in passing."""
        return arguments.as_lines(text) if self.typed else text

    def problems_with(self, text: str) -> dict[str, str]:
        """What is wrong with an action's text, by argument."""
        length, most = len(text), self.max_length
        if schema := self.typed:
            too_long = mark(
                "The arguments have {count:,} characters, of {most:,} allowed.",
                count=length,
                most=most,
            )
            return (
                {arguments.WHOLE: too_long} if length > most else arguments.problems(schema, text)
            )
        if not text.strip():
            return {arguments.WHOLE: mark("The {what} is empty.", what=mark(self.argument))}
        too_long = mark(
            "The {what} has {count:,} characters, of {most:,} allowed.",
            what=mark(self.argument),
            count=length,
            most=most,
        )
        return {arguments.WHOLE: too_long} if length > most else {}

    def problem_with(self, text: str) -> str | None:
        problems = self.problems_with(text).items()
        named = (
            mark("{name}: {problem}", name=n, problem=mark(p)) if n else p for n, p in problems
        )
        return joined(" ", named) or None


class Executor(Protocol):
    """A graph's only way to act. It is bound to one thread."""

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        """The tools that can run here. No card is raised for any other."""

    async def carry_out(self, approval_id: str) -> Outcome:
        """Act on the stored decision, at most once; a second call replays the outcome."""
