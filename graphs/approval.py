"""The one node that calls interrupt(), and the rules for when a card may be raised."""

import json
from collections.abc import Sequence
from typing import Any

from langgraph.runtime import Runtime
from langgraph.types import interrupt

from graphs.state.context import RunContext
from graphs.state.working import Decided, TurnState
from graphs.steps.step import Step
from infra import limits
from infra.approvals.types import Action, Outcome, Request, ToolSpec
from infra.text import shorten

DECISIONS = ["approve", "edit", "reject", "respond"]
REASON_LENGTH = 500


async def approval(state: TurnState, runtime: Runtime[RunContext]) -> dict[str, Any]:
    """Pause for the next decision. All above interrupt() runs again on resuming, so it only reads.

    The resume value is an approval's id and decides nothing: the executor reads the decision.
    """
    request, *later = state.requests
    action, executor = request.action, runtime.context.executor
    # The tool may have been switched off while the card was open.
    spec = executor.tools.get(action.tool) if executor else None
    card: dict[str, Any] = {
        "action_requests": [
            {
                "name": action.tool,
                "args": _arguments(action, spec),
                "description": request.reason,
            }
        ],
        "review_configs": [{"action_name": action.tool, "allowed_decisions": DECISIONS}],
        "request": request.model_dump(mode="json"),
    }
    approval_id = interrupt(card)
    if executor:
        outcome = await executor.carry_out(approval_id)
    else:
        outcome = Outcome(decision="withdrawn", action=action)
    return {
        "requests": later,
        "decided": [*state.decided, Decided(request=request, outcome=outcome)],
    }


def _arguments(action: Action, spec: ToolSpec | None) -> Any:
    if spec and spec.typed:
        return json.loads(action.text)
    return {spec.argument if spec else "text": action.text}


def request_for(action: Action, reason: str, **details: Any) -> Request:
    return Request(action=action, reason=shorten(reason.strip(), REASON_LENGTH), **details)


def why_no_card(
    action: Action, decided: Sequence[Decided], step: Step, waiting: Sequence[Request] = ()
) -> str | None:
    """Why no card may be raised for this action, in words for a model."""
    if not (spec := step.tools.get(action.tool)):
        return "That tool is switched off."
    alike = sum(each.outcome.without_card != spec.needs_card for each in decided)
    alike += sum(step.tools[each.action.tool].needs_card == spec.needs_card for each in waiting)
    if alike >= (limits.CARDS_PER_TURN if spec.needs_card else limits.CALLS_WITHOUT_CARD_PER_TURN):
        return "No more requests can be made in this turn."
    if was_asked(action, decided) or any(each.action == action for each in waiting):
        return "That has already been decided in this turn."
    return spec.problem_with(action.text)


def was_asked(action: Action, decided: Sequence[Decided]) -> bool:
    """Both sides of an edit count: the original must not come back."""
    return any(
        (earlier.tool, earlier.text.strip()) == (action.tool, action.text.strip())
        for each in decided
        for earlier in (each.request.action, each.outcome.action)
    )


def closed_tools(decided: Sequence[Decided]) -> list[str]:
    """Tools that people chose not to run. Asking again in other words would be nagging."""
    return [
        each.request.action.tool
        for each in decided
        if each.outcome.decision not in ("approve", "edit")
    ]
