"""Where a card stands: who has approved, who must still, and how it ended."""

from bot.views.actions import Button
from bot.views.kit.blocks import (
    Block,
    Message,
    button,
    buttons,
    listing,
    mention,
    messages,
    moment,
)
from infra.approvals.ledger import Approval, Card
from infra.text.catalogue import mark, tr

_DECIDED = {
    "approve": mark("Approved by {who}."),
    "edit": mark("Edited and approved by {who}."),
    "reject": mark("Rejected by {who}."),
    "respond": mark("Answered by {who}, so nothing was run."),
    "withdrawn": mark("Withdrawn by {who}."),
    "expired": mark("This request expired, so nothing was run."),
}


def so_far(card: Card) -> list[Block]:
    """For an open card that takes several people: who has approved, and how many must still."""
    lead = card.lead
    if lead.quorum <= 1:
        return []
    lines = []
    if lead.revised_by:
        sentence = (
            mark("{who} edited this, so any earlier approval no longer counts.")
            if lead.editor == lead.revised_by and not (card.is_batch or lead.grant_terms)
            else mark("{who} changed this, so any earlier approval no longer counts.")
        )
        lines.append(tr(sentence, who=mention(lead.revised_by)))
    if not lead.voters:
        return listing([*lines, tr("*{count} different people must approve.*", count=lead.quorum)])
    approved = tr(
        "*Approved so far by {who}. Approvals still needed: {count}.*",
        who=mention(*lead.voters),
        count=lead.quorum - len(lead.voters),
    )
    return listing([*lines, approved])


def ballot(call: Approval) -> str:
    """What a vote is cast on: a call's id, and once revised also which revision was shown."""
    return f"{call.id}:{call.revision}" if call.revision else call.id


def choices(card: Card, *more: Block) -> Block:
    lead = card.lead
    offered = [button(tr("Approve"), Button.APPROVE, ballot(lead), "primary")]
    if not card.is_batch:
        offered.append(button(tr("Edit"), Button.EDIT, lead.id))
    offered.append(button(tr("Reject"), Button.REJECT, lead.id, "danger"))
    if lead.quorum <= 1 and not card.is_batch:
        offered.append(button(tr("Respond"), Button.RESPOND, lead.id))
    if card.is_grantable:
        offered.append(button(tr("Allow in this thread…"), Button.GRANT, lead.id))
    return buttons(*offered, *more)


def standing(card: Card) -> str:
    """How a card that is no longer open ended, as mrkdwn."""
    lead = card.lead
    decision, voters = lead.decision or "expired", lead.voters
    if lead.grant_id:
        # A mention would notify the granters of every call.
        return tr("No approval is needed: approvers allowed this in this thread.")
    if not lead.quorum:
        return tr("No approval is needed: the operator allows this tool.")
    if lead.is_approved and card.is_batch:
        decision = "approve"
    if decision == "edit" and voters not in ([], [lead.editor]):
        return tr(
            "Edited by {editor}, and approved by {who}.",
            editor=mention(lead.editor),
            who=mention(*voters),
        )
    people = voters if decision == "approve" and voters else [lead.decided_by]
    return tr(_DECIDED[decision], who=mention(*people))


def waiting(lead: Approval) -> str:
    if _is_asked_directly(lead):
        return f"{tr('Waiting for an approver.')} {deadline(lead)}"
    return f"{tr('Waiting for {who}.', who=_yet_to_vote(lead))} {deadline(lead)}"


def deadline(approval: Approval) -> str:
    return tr("Open until {time}.", time=moment(approval.expires_at))


def reminder(approval: Approval) -> list[Message]:
    sentence = (
        mark("Reminder: a request from {asker} still waits for a decision.")
        if _is_asked_directly(approval)
        else mark("Reminder {who}: a request from {asker} still waits for a decision.")
    )
    text = tr(sentence, who=_yet_to_vote(approval), asker=mention(approval.asker))
    return messages(
        tr("Reminder: a request still waits"), listing([f"{text} {deadline(approval)}"])
    )


def revised(lead: Approval) -> list[Message]:
    """Slack notifies nobody of a changed card, and those who had approved must do so again."""
    others = () if _is_asked_directly(lead) else lead.approvers
    who = mention(*(id for id in others if id != lead.revised_by))
    text = tr(
        "{who} edited the request above, and it needs approving as it is now.",
        who=mention(lead.revised_by),
    )
    waits = [tr("Waiting for {who}.", who=who)] if who else []
    return messages(tr("A request was edited"), listing([text, *waits]))


def _yet_to_vote(approval: Approval) -> str:
    return mention(*(id for id in approval.approvers if id not in approval.voters))


def _is_asked_directly(approval: Approval) -> bool:
    """Approvers have had their own copy, or none is wanted, so the thread mentions nobody."""
    return approval.private or bool(approval.copies)
