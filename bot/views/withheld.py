"""What stands in for a message whose documents its conversation may no longer see."""

from bot.views import card
from bot.views import handoff as handoff_view
from bot.views.actions import Button
from bot.views.blocks import Message, button, buttons, header, notice, section
from infra.approvals.ledger import Approval
from infra.conversations.handoffs import Handoff

_REPLY = (
    "Something that I had read for this has changed, or is no longer open to this conversation, "
    "so I have not posted my answer."
)
_CARD = "The details are hidden: they drew on a document that this conversation can no longer use."


def reply(turn_id: str) -> Message:
    return notice(_REPLY, buttons(button("Retry", Button.RETRY, turn_id)))[0]


def request(approval: Approval, *, is_copy: bool = False) -> Message:
    """Nobody can approve what they cannot read, so an open request can only be withdrawn."""
    if approval.decision:
        ending = [section(f"*{card.standing(approval)}*")]
    else:
        ending = [] if is_copy else [buttons(button("Withdraw", Button.WITHDRAW, approval.id))]
    [message] = notice(_CARD, *ending)
    return {**message, "blocks": [header(approval.spec.title), *message["blocks"]]}


def handoff(asked: Handoff) -> Message:
    if asked.state in ("answered", "closed"):
        return notice(_CARD, section(f"*{handoff_view.standing(asked)}*"))[0]
    return notice(_CARD, buttons(button("Close", Button.CLOSE_HANDOFF, asked.id)))[0]
