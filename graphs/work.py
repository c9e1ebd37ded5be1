"""What the chat, research and code graphs share: their base state, and how a step is wired."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict, TypeVar

import structlog
from langgraph.graph import END, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

from graphs.memory import Memory
from graphs.steps.ask import Ask
from graphs.turn import Reply, RunContext, Turn
from infra.approvals.types import Outcome, Request
from infra.errors import VouchError
from infra.postgres.database import DatabaseUnavailable

log = structlog.get_logger()

Graph = CompiledStateGraph[Any, RunContext, Any, Any]
Builder = StateGraph[Any, RunContext, Any, Any]
Next = Command[Any]


class Card(BaseModel, frozen=True):
    """A request of this turn, and what came of it."""

    request: Request
    outcome: Outcome


@dataclass(kw_only=True)
class Work:
    """It lasts for one turn: a graph hands back only its `Ending`."""

    turn: Turn
    memory: Memory = field(default_factory=Memory)
    question: str = ""
    request: Request | None = None
    cards: list[Card] = field(default_factory=list)


class Ending(TypedDict, total=False):
    ending: Reply
    program: str


State = TypeVar("State", bound=Work)


def go(step: str, **update: Any) -> Next:
    return Command(goto=step, update=update)


def end(reply: Reply, **update: Any) -> Next:
    return go(END, ending=reply, **update)


def add_step(
    graph: Builder,
    step: Callable[[State, Ask], Awaitable[Next]],
    *leads_to: str,
    on_failure: Callable[[State, Ask, VouchError], Reply] | None = None,
) -> None:
    """Add a node. A problem that people can read about ends the turn with a plain reply."""

    async def node(state: Any, runtime: Runtime[RunContext]) -> Any:
        context = runtime.context or RunContext()
        ask = Ask(state.turn, state.memory, state.question, context, runtime.stream_writer)
        try:
            return await step(state, ask)
        except VouchError as problem:
            log_or_reraise(problem, ask)
            return end(on_failure(state, ask, problem) if on_failure else ask.failure(problem))

    graph.add_node(step.__name__, node, destinations=leads_to)


def log_or_reraise(problem: VouchError, ask: Ask) -> None:
    """Log a failure. Without Postgres no reply could be stored, so that one is the caller's."""
    if isinstance(problem, DatabaseUnavailable):
        raise problem
    log.warning("step_failed", turn_id=ask.turn.id, reason=type(problem).__name__)
