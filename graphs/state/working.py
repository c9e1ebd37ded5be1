"""The state of the graphs: what a thread keeps, and what lasts for one turn."""

from dataclasses import dataclass, field
from typing import Annotated, NotRequired, TypedDict

from langgraph.channels import EphemeralValue
from pydantic import BaseModel

from graphs.state.evidence import Evidence
from graphs.state.memory import Artifacts, Memory
from graphs.state.turn import Reply, Turn
from infra.approvals.types import Outcome, Request


class Decided(BaseModel, frozen=True):
    """A request of this turn, and what came of it."""

    request: Request
    outcome: Outcome


@dataclass(kw_only=True)
class TurnState:
    """It lasts for one turn: a graph hands back only its `Ending`."""

    turn: Turn
    memory: Memory = field(default_factory=Memory)
    question: str = ""
    """The message as it stands alone, once that is known."""
    evidence: list[Evidence] = field(default_factory=list)
    pasted: str = ""
    """A program to run as it was typed."""
    requests: list[Request] = field(default_factory=list)
    """Those that wait for a decision."""
    decided: list[Decided] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    """References to all that the turn has seen. `add_step` keeps them."""

    @property
    def is_rerun(self) -> bool:
        return bool(self.pasted) and self.pasted == self.memory.program

    @property
    def draws_on_memory(self) -> bool:
        """Code that was pasted just now owes nothing to earlier replies."""
        return not self.pasted or self.is_rerun or self.pasted not in self.turn.text

    def of_tool(self, tool: str) -> list[Outcome]:
        return [each.outcome for each in self.decided if each.outcome.action.tool == tool]


class Ending(TypedDict, total=False):
    ending: Reply
    artifacts: Artifacts


class Input(TypedDict):
    turn: Turn
    memory: NotRequired[Memory]
    """Given only to rewind, or for what a new thread knows from elsewhere."""

    # Given only to take over a turn that another graph began.
    decided: NotRequired[Annotated[list[Decided], EphemeralValue]]
    evidence: NotRequired[Annotated[list[Evidence], EphemeralValue]]
    documents: NotRequired[Annotated[list[str], EphemeralValue]]


class ThreadState(TypedDict, total=False):
    """What is ephemeral lasts one step, so no turn inherits it."""

    turn: Turn
    memory: Memory
    reply: Annotated[Reply | None, EphemeralValue]
    """Written by the last step, and dropped by the very step that stores the next turn."""

    decided: Annotated[list[Decided], EphemeralValue]
    evidence: Annotated[list[Evidence], EphemeralValue]
    documents: Annotated[list[str], EphemeralValue]

    ending: Annotated[Reply, EphemeralValue]
    artifacts: Annotated[Artifacts, EphemeralValue]
