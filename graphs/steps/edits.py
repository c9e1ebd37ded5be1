"""An approver's edit holds for the rest of its question, across a Retry too."""

from collections.abc import Sequence

from graphs.steps.ask import Ask
from graphs.turn import Edit
from graphs.work import Card
from infra.approvals.results import SEARCH
from infra.approvals.types import Action
from infra.text.terms import terms_of


async def edits_of(tool: str, cards: Sequence[Card], ask: Ask) -> list[Edit]:
    """Oldest first."""
    records = ask.context.records
    earlier = await records.edits_before_retry(ask.turn.id) if records else []
    now = (
        Edit(card.request.action, card.outcome.action)
        for card in cards
        if card.outcome.decision == "edit"
    )
    return [edit for edit in (*earlier, *now) if edit.before.tool == tool]


async def as_edited(action: Action, cards: Sequence[Card], ask: Ask) -> Action:
    """The latest edit, in place of an action that would undo any.

    A search undoes an edit with a single word that was struck out, since it may be a name.
    """
    edits = await edits_of(action.tool, cards, ask)
    struck: set[str] = set()
    for edit in edits if action.tool == SEARCH else ():
        struck = (struck | {*terms_of(edit.before.text)}) - {*terms_of(edit.after.text)}
    undoes = any(action.text == edit.before.text for edit in edits)
    if not undoes and struck.isdisjoint(terms_of(action.text)):
        return action
    # An empty action gets no card.
    return (
        edits[-1].after if await is_showable(edits[-1], ask) else Action(tool=action.tool, text="")
    )


async def is_showable(edit: Edit, ask: Ask) -> bool:
    """Whether the conversation may still see what the edited action drew on."""
    access = ask.context.access
    return not (access and await access.lost(edit.documents))
