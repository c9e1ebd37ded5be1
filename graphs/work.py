"""What the chat, research and code graphs share: their base state, and how a step is wired."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, TypedDict, TypeVar

import structlog
from langgraph.graph import END, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

from graphs.citations import Evidence, documents_of
from graphs.memory import Memory
from graphs.steps.ask import Ask
from graphs.steps.phrases import Phrase
from graphs.steps.screening import screen
from graphs.turn import Reply, RunContext, Turn
from infra.approvals.results import ONLY_READ
from infra.approvals.types import Outcome, Request
from infra.conversations.files import File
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
    documents: list[str] = field(default_factory=list)
    """References to all that the turn has seen. `add_step` keeps them."""

    SOURCES: ClassVar[str] = "evidence"
    """The field that holds the graph's evidence."""

    @property
    def draws_on_memory(self) -> bool:
        return True


class Ending(TypedDict, total=False):
    ending: Reply
    program: str
    program_files: list[File]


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
    on_loss: Callable[[State, Ask], Awaitable[dict[str, Any]]] | None = None,
) -> None:
    """Add a node. A problem that people can read about ends the turn with a plain reply.

    A turn can wait for a day, so each step first screens what the turn has read. If any of it is
    lost, the turn ends, unless `on_loss` gives the fields with which it goes on.
    """

    async def node(state: Any, runtime: Runtime[RunContext]) -> Any:
        context = runtime.context or RunContext()
        state, intact = await _screened(state, context)
        question = state.question if intact else ""
        ask = Ask(state.turn, state.memory, question, context, runtime.stream_writer)
        try:
            changes: dict[str, Any] = {}
            if not intact:
                if not on_loss:
                    return end(_withheld(state, ask))
                changes = {**await on_loss(state, ask), "turn": ask.turn, "memory": ask.memory}
                state = replace(state, documents=[], **changes)
            ask = replace(ask, question=state.question).having_seen(_seen(state))
            return _carrying(await step(state, ask), changes, ask)
        except VouchError as problem:
            log_or_reraise(problem, ask)
            return end(on_failure(state, ask, problem) if on_failure else ask.failure(problem))

    graph.add_node(step.__name__, node, destinations=leads_to)


async def _screened(state: State, context: RunContext) -> tuple[State, bool]:
    now = await screen(state.turn, state.memory, context, _sources(state), _seen(state))
    sources: dict[str, Any] = {state.SOURCES: now.sources} if _sources(state) else {}
    return replace(state, turn=now.turn, memory=now.memory, **sources), now.intact


def _sources(state: Work) -> list[Evidence]:
    return getattr(state, state.SOURCES, [])


def _seen(state: Work) -> list[str]:
    remembered = state.memory.documents or () if state.draws_on_memory else ()
    return [*state.documents, *documents_of(_sources(state)), *remembered]


def _carrying(command: Next, changes: dict[str, Any], ask: Ask) -> Next:
    """The step's update, with the references that the state and any new card must keep."""
    update = {**changes, **(command.update or {})}
    update["documents"] = [*ask.having_seen(update.get("documents", ())).documents]
    if request := update.get("request"):
        update["request"] = request.model_copy(update={"documents": update["documents"]})
    return replace(command, update=update)


def _withheld(state: Work, ask: Ask) -> Reply:
    """A search changes nothing, but any other tool may have, and that must not be hidden."""
    runs = {card.outcome.run for card in state.cards if card.outcome.action.tool not in ONLY_READ}
    ran = ask.say(Phrase.RAN_UNSHOWN) * bool(runs & {"finished", "interrupted"})
    failed = ask.say(Phrase.TOOL_FAILED, problem="").strip() * ("failed" in runs)
    return ask.reply("failure", ask.say(Phrase.WITHHELD), ran, failed)


def log_or_reraise(problem: VouchError, ask: Ask) -> None:
    """Log a failure. Without Postgres no reply could be stored, so that one is the caller's."""
    if isinstance(problem, DatabaseUnavailable):
        raise problem
    log.warning("step_failed", turn_id=ask.turn.id, reason=type(problem).__name__)
