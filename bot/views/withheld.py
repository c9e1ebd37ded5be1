"""What stands in for a message whose documents its conversation may no longer see."""

from bot.views import dispute
from bot.views import handoff as handoff_view
from bot.views.actions import Button
from bot.views.approvals import card as card_view
from bot.views.approvals import votes
from bot.views.kit.blocks import Message, button, buttons, header, notice, section
from infra.approvals.ledger import Card
from infra.conversations.handoffs import Handoff
from infra.text.catalogue import mark, tr

REPLY = mark(
    "Something that I had read for this has changed, or is no longer open to this conversation, "
    "so I have not posted my answer."
)
DETAILS = mark(
    "The details are hidden: they drew on a document that this conversation can no longer use."
)


def reply(turn_id: str) -> Message:
    return notice(tr(REPLY), buttons(button(tr("Retry"), Button.RETRY, turn_id)))[0]


def request(card: Card, *, is_copy: bool = False) -> Message:
    """Nobody can approve what they cannot read, so an open request can only be withdrawn."""
    if not card.open:
        ending = [section(f"*{votes.standing(card)}*")]
    else:
        ending = [] if is_copy else [buttons(button(tr("Withdraw"), Button.WITHDRAW, card.id))]
    [message] = notice(tr(DETAILS), *ending)
    return {**message, "blocks": [header(card_view.title(card)), *message["blocks"]]}


def handoff(asked: Handoff) -> Message:
    if asked.is_settled:
        standing = dispute.standing(asked) if asked.passage_id else handoff_view.standing(asked)
        return notice(tr(DETAILS), section(f"*{standing}*"))[0]
    return notice(tr(DETAILS), buttons(handoff_view.close(asked)))[0]
