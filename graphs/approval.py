"""The one node that calls interrupt(), and the rules for when a card may be raised."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from langgraph.runtime import Runtime
from langgraph.types import interrupt

from graphs.state.context import RunContext
from graphs.state.working import Decided, TurnState
from graphs.steps.step import Step
from infra import limits
from infra.approvals.types import Action, Executor, Outcome, Request, ToolSpec
from infra.text import shorten

DECISIONS = ["approve", "edit", "reject", "respond"]
REASON_LENGTH = 500


async def approval(state: TurnState, runtime: Runtime[RunContext]) -> dict[str, Any]:
    """Pause for the next card. All above interrupt() runs again on resuming, so it only reads.

    The resume value is the ids of the first requests, as many as could share a card. It decides
    nothing: the executor reads the decisions.
    """
    requests, executor = state.requests, runtime.context.executor
    # A tool may have been switched off while the card was open.
    specs = executor.tools if executor else {}
    approval_ids = interrupt(
        {
            "action_requests": [
                {
                    "name": each.action.tool,
                    "args": _arguments(each.action, specs.get(each.action.tool)),
                    "description": each.reason,
                }
                for each in requests
            ],
            "review_configs": [
                {"action_name": tool, "allowed_decisions": DECISIONS}
                for tool in dict.fromkeys(each.action.tool for each in requests)
            ],
            "requests": [each.model_dump(mode="json") for each in requests],
        }
    )
    decided = await carried_out(requests, approval_ids, executor)
    return {"requests": requests[len(decided) :], "decided": [*state.decided, *decided]}


async def carried_out(
    requests: Sequence[Request], approval_ids: Sequence[str], executor: Executor | None
) -> list[Decided]:
    """What came of the first requests. A failure or a withdrawal settles the later ones too."""
    outcomes = [await executor.carry_out(id) for id in approval_ids] if executor else []
    if not outcomes or any(each.went_wrong or each.decision == "withdrawn" for each in outcomes):
        run: Literal["skipped", "not run"] = "skipped" if outcomes else "not run"
        outcomes += (
            Outcome(decision="withdrawn", action=each.action, run=run, without_card=True)
            for each in requests[len(outcomes) :]
        )
    return [Decided(request=r, outcome=o) for r, o in zip(requests, outcomes, strict=False)]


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
    if spec.needs_card:
        is_spent = cards_raised(decided) >= limits.CARDS_PER_TURN
    else:
        specs = (
            step.tools.get(each.action.tool) for each in (*waiting, *(d.request for d in decided))
        )
        unseen = sum(not each.needs_card for each in specs if each)
        is_spent = unseen >= limits.CALLS_WITHOUT_CARD_PER_TURN
    if is_spent or len(decided) + len(waiting) >= limits.CALLS_PER_TURN:
        return "No more requests can be made in this turn."
    if was_asked(action, decided) or any(each.action == action for each in waiting):
        return "That has already been decided in this turn."
    return spec.problem_with(action.text)


def cards_raised(decided: Sequence[Decided]) -> int:
    return sum(not (each.outcome.without_card or each.outcome.shares_card) for each in decided)


def was_asked(action: Action, decided: Sequence[Decided]) -> bool:
    """Both sides of an edit count: the original must not come back."""
    return any(
        (earlier.tool, earlier.text.strip()) == (action.tool, action.text.strip())
        for each in decided
        for earlier in (each.request.action, each.outcome.action)
        # One that never had its turn may be asked for again, as it was last.
        if each.outcome.run != "skipped" or earlier != each.outcome.action
    )


def closed_tools(decided: Sequence[Decided]) -> list[str]:
    """Tools that people chose not to run. Asking again in other words would be nagging."""
    return [
        each.request.action.tool
        for each in decided
        if each.outcome.decision not in ("approve", "edit")
        and not (each.outcome.struck or each.outcome.run == "skipped")
    ]
