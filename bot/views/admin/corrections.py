"""Home's lists of corrected passages, and of passages that disagree."""

from collections.abc import Sequence

from bot.views import dispute
from bot.views.actions import Button
from bot.views.home import DIVIDER, Item
from bot.views.kit.blocks import button, buttons
from bot.views.kit.forms import asking_first
from infra.knowledge.corrections import Standing
from infra.text.catalogue import tr


def corrected(passage: Standing) -> Item:
    remove = asking_first(
        button(tr("Remove"), Button.REMOVE_CORRECTION, str(passage.id), "danger"),
        tr("Remove this correction?"),
        tr("Answers will follow the passage as it is written."),
    )
    change = button(tr("Edit"), Button.CORRECT_PASSAGE, str(passage.id))
    return [*dispute.excerpt(passage), buttons(change, remove), DIVIDER]


def conflict(pair: Sequence[Standing]) -> Item:
    first, second = pair
    dismiss = asking_first(
        button(tr("Dismiss"), Button.DISMISS_CONFLICT, f"{first.id}:{second.id}"),
        tr("Dismiss this pair?"),
        tr("It is listed again only if one of the passages changes."),
    )
    choices = buttons(
        button(tr("Correct the first"), Button.CORRECT_PASSAGE, str(first.id), nth=1),
        button(tr("Correct the second"), Button.CORRECT_PASSAGE, str(second.id), nth=2),
        dismiss,
    )
    return [*dispute.excerpt(first), *dispute.excerpt(second), choices, DIVIDER]
