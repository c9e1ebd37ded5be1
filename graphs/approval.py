"""The one node that calls interrupt(), and the rules for when a card may be raised."""

import json
from collections.abc import Sequence
from typing import Any

from langgraph.runtime import Runtime
from langgraph.types import interrupt

from graphs.citations import Evidence
from graphs.steps.ask import Ask
from graphs.steps.markdown import literal
from graphs.steps.phrases import Phrase
from graphs.turn import RunContext
from graphs.work import Card, Work
from infra import limits
from infra.approvals.results import CODE
from infra.approvals.types import Action, Outcome, Request, ToolSpec
from infra.text import shorten

DECISIONS = ["approve", "edit", "reject", "respond"]
REASON_LENGTH = 500


async def approval(state: Work, runtime: Runtime[RunContext]) -> dict[str, list[Card]]:
    """Pause for a decision. All above interrupt() runs again on resuming, so it only reads.

    The resume value is an approval's id and decides nothing: the executor reads the decision.
    """
    assert state.request
    action = state.request.action
    executor = runtime.context.executor if runtime.context else None
    # The tool may have been switched off while the card was open.
    spec = executor.tools.get(action.tool) if executor else None
    card: dict[str, Any] = {
        "action_requests": [
            {
                "name": action.tool,
                "args": _arguments(action, spec),
                "description": state.request.reason,
            }
        ],
        "review_configs": [{"action_name": action.tool, "allowed_decisions": DECISIONS}],
        "request": state.request.model_dump(mode="json"),
    }
    approval_id = interrupt(card)
    if executor:
        outcome = await executor.carry_out(approval_id)
    else:
        outcome = Outcome(decision="withdrawn", action=action)
    return {"cards": [*state.cards, Card(request=state.request, outcome=outcome)]}


def _arguments(action: Action, spec: ToolSpec | None) -> Any:
    if spec and spec.typed:
        return json.loads(action.text)
    return {spec.argument if spec else "text": action.text}


def request_for(action: Action, reason: str, **details: Any) -> Request:
    return Request(action=action, reason=shorten(reason.strip(), REASON_LENGTH), **details)


def why_no_card(action: Action, cards: Sequence[Card], ask: Ask) -> str | None:
    """Why no card may be raised for this action, in words for a model."""
    if not (spec := ask.tools.get(action.tool)):
        return "That tool is switched off."
    alike = sum(card.outcome.without_card != spec.needs_card for card in cards)
    if alike >= (limits.CARDS_PER_TURN if spec.needs_card else limits.CALLS_WITHOUT_CARD_PER_TURN):
        return "No more requests can be made in this turn."
    if was_asked(action, cards):
        return "That has already been decided in this turn."
    return spec.problem_with(action.text)


def was_asked(action: Action, cards: Sequence[Card]) -> bool:
    """Both sides of an edit count: the original must not come back."""
    return any(
        (earlier.tool, earlier.text.strip()) == (action.tool, action.text.strip())
        for card in cards
        for earlier in (card.request.action, card.outcome.action)
    )


def closed_tools(cards: Sequence[Card]) -> list[str]:
    """Tools that people chose not to run. Asking again in other words would be nagging."""
    return [
        card.request.action.tool
        for card in cards
        if card.outcome.decision not in ("approve", "edit")
    ]


def refusal(outcome: Outcome, ask: Ask, *, markdown: bool = True) -> str:
    """A sentence on why nothing ran, or nothing if it was approved or answered."""
    escape = literal if markdown else str
    match outcome.decision:
        case "reject":
            is_untold = outcome.note.strip() and not outcome.note_shown
            phrase = Phrase.REJECTED_BECAUSE if is_untold else Phrase.REJECTED
            return ask.say(phrase, name=escape(outcome.decided_by), reason=escape(outcome.note))
        case "expired":
            return ask.say(Phrase.EXPIRED)
        case "withdrawn":
            return ask.say(Phrase.WITHDRAWN)
    return ""


def why_no_result(outcome: Outcome, ask: Ask) -> str:
    """A sentence on why an approved action has no result, or nothing if it has one."""
    if outcome.decision not in ("approve", "edit") or outcome.run == "finished":
        return ""
    if outcome.run == "interrupted" and outcome.action.tool == CODE:
        return ask.say(Phrase.INTERRUPTED)
    if outcome.run == "interrupted":
        cause = literal(ask.translated(outcome.note)) or ask.say(Phrase.RESTARTED)
        return ask.say(Phrase.OUTCOME_UNKNOWN, tool=literal(outcome.action.tool), cause=cause)
    problem = outcome.note or (outcome.result.text if outcome.result else "")
    return ask.say(
        Phrase.TOOL_FAILED, problem=literal(ask.translated(problem) if outcome.note else problem)
    )


def response_evidence(outcome: Outcome) -> Evidence:
    """The text that a person gave in place of a result."""
    return Evidence(kind="person", title=outcome.decided_by, text=outcome.note)
