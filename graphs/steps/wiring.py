"""How a step becomes a node: screened on its way in, and with its failures made plain."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import structlog
from langgraph.graph import END, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from graphs.evidence.library import RETRIEVAL_LENGTH
from graphs.state.context import RunContext
from graphs.state.evidence import documents_of
from graphs.state.turn import Reply
from graphs.state.working import TurnState
from graphs.steps import outcomes, replies
from graphs.steps.screening import screen
from graphs.steps.step import Step
from graphs.text.phrases import Phrase
from infra.approvals.results import ONLY_READ
from infra.errors import VouchError
from infra.postgres.database import DatabaseUnavailable
from infra.text import shorten

log = structlog.get_logger()

Graph = CompiledStateGraph[Any, RunContext, Any, Any]
Builder = StateGraph[Any, RunContext, Any, Any]
Next = Command[Any]
State = TypeVar("State", bound=TurnState)


def go(node: str, **update: Any) -> Next:
    return Command(goto=node, update=update)


def end(reply: Reply, **update: Any) -> Next:
    return go(END, ending=reply, **update)


def add_step(
    graph: Builder,
    work: Callable[[State, Step], Awaitable[Next]],
    leads_to: Mapping[str, str],
    *,
    on_loss: Callable[[State], Next | None],
) -> None:
    """Add a node. `leads_to` labels its edges in the graph's picture.

    A turn can wait for a day, so each step first screens what the turn has read. If any of it is
    lost, the turn starts over where `on_loss` says. It ends if a call may hold what is lost.
    """

    async def node(state: Any, runtime: Runtime[RunContext]) -> Any:
        context = runtime.context
        now = await screen(state.turn, state.memory, context, state.evidence, _seen(state))
        state = replace(state, turn=now.turn, memory=now.memory, evidence=now.sources)
        question = (now.intact and state.question) or shorten(now.turn.text, RETRIEVAL_LENGTH)
        step = Step(now.turn, now.memory, question, context, runtime.stream_writer)
        if not now.intact:
            return await _after_loss(state, step, on_loss)
        step = step.having_seen(_seen(state))
        try:
            return _carrying(await work(state, step), state, step)
        except DatabaseUnavailable:
            # Without Postgres no reply could be stored, so that failure is the caller's.
            raise
        except VouchError as problem:
            log.warning("step_failed", turn_id=step.turn.id, reason=type(problem).__name__)
            ran, files = outcomes.what_ran(state, step), outcomes.files_returned(state)
            return end(replies.failure(step, problem, *ran, files=files))

    graph.add_node(work.__name__, node, destinations=dict(leads_to))


def _seen(state: TurnState) -> list[str]:
    remembered = state.memory.documents or () if state.draws_on_memory else ()
    return [*state.documents, *documents_of(state.evidence), *remembered]


def _carrying(command: Next, state: TurnState, step: Step) -> Next:
    """The step's update, with the references that the state and any new request must keep."""
    update = {**(command.update or {})}
    read = {*state.documents, *documents_of(state.evidence), *update.get("documents", ())}
    update["documents"] = sorted(read)
    if requests := update.get("requests"):
        seen = step.having_seen([*read, *documents_of(update.get("evidence", ()))]).documents
        update["requests"] = [each.model_copy(update={"documents": [*seen]}) for each in requests]
    return replace(command, update=update)


async def _after_loss(state: State, step: Step, on_loss: Callable[[State], Next | None]) -> Next:
    """A search changes nothing, but any other tool may have, and that must not be hidden."""
    others = [each for each in state.decided if each.outcome.action.tool not in ONLY_READ]
    drawn_on = [reference for each in others for reference in each.request.documents or ()]
    is_known = all(each.request.documents is not None for each in others)
    if is_known and not await step.context.access.lost(drawn_on) and (afresh := on_loss(state)):
        kept = {"turn": step.turn, "memory": step.memory, "documents": drawn_on}
        emptied = {"question": "", "evidence": [], "requests": []}
        return replace(afresh, update={**(afresh.update or {}), **emptied, **kept})
    runs = {each.outcome.run for each in others}
    ran = step.say(Phrase.RAN_UNSHOWN) * bool(runs & {"finished", "interrupted"})
    failed = step.say(Phrase.TOOL_FAILED, problem="").strip() * ("failed" in runs)
    return end(replies.compose(step.asking(""), "failure", step.say(Phrase.WITHHELD), ran, failed))
