"""An approver's edit holds for the rest of its question, across a Retry too."""

from collections.abc import Sequence

from graphs.state.context import Edit
from graphs.state.working import Decided
from graphs.steps.step import Step
from infra.approvals.results import SEARCH
from infra.approvals.types import Action
from infra.text.terms import terms_of


async def edits_of(tool: str, decided: Sequence[Decided], step: Step) -> list[Edit]:
    """Oldest first."""
    records = step.context.records
    earlier = await records.edits_before_retry(step.turn.id) if records else []
    now = (
        Edit(each.request.action, each.outcome.action, tuple(each.request.documents or ()))
        for each in decided
        if each.outcome.decision == "edit"
    )
    return [edit for edit in (*earlier, *now) if edit.before.tool == tool]


async def as_edited(action: Action, decided: Sequence[Decided], step: Step) -> Action:
    """The latest edit, in place of an action that would undo any.

    A search undoes an edit with a single word that was struck out, since it may be a name.
    """
    edits = await edits_of(action.tool, decided, step)
    struck: set[str] = set()
    for edit in edits if action.tool == SEARCH else ():
        struck = (struck | {*terms_of(edit.before.text)}) - {*terms_of(edit.after.text)}
    undoes = any(action.text == edit.before.text for edit in edits)
    if not undoes and struck.isdisjoint(terms_of(action.text)):
        return action
    # An empty action gets no card.
    return (
        edits[-1].after if await is_showable(edits[-1], step) else Action(tool=action.tool, text="")
    )


async def is_showable(edit: Edit, step: Step) -> bool:
    """Whether the conversation may still see what the edited action drew on."""
    return not await step.context.access.lost(edit.documents)
