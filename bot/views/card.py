"""A request's card, drawn from the ledger alone, and the notices that go with it."""

import difflib

from bot.views.actions import Button
from bot.views.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    header,
    listing,
    literal,
    mention,
    messages,
    moment,
    place,
    quoted,
    section,
    visible,
)
from infra import limits
from infra.approvals.ledger import Approval
from infra.approvals.types import Request

_ERROR_TAIL = 1_500
_DECIDED = {
    "approve": "Approved by {who}",
    "edit": "Edited and approved by {who}",
    "reject": "Rejected by {who}",
    "respond": "Answered by {who}, so nothing was run",
    "withdrawn": "Withdrawn by {who}",
    "expired": "This request expired, so nothing was run",
}


def card(approval: Approval) -> list[Message]:
    """The card in the conversation."""
    request = approval.request
    blocks = [
        _title(approval),
        *_repair(request),
        *action(approval),
        section(f"*Why:* {escape(request.reason, 2_000)}"),
        context(f"Asked by {mention(approval.asker)}"),
    ]
    if approval.decision:
        blocks += _outcome(approval, with_note=True)
    elif approval.confirmed:
        withdraw = button("Withdraw", Button.WITHDRAW, approval.id)
        waiting = "an approver" if _is_asked_directly(approval) else mention(*approval.approvers)
        blocks += [
            *listing([f"Waiting for {waiting}. {_deadline(approval)}"]),
            choices(approval, withdraw),
        ]
    else:
        blocks += _confirmation(approval)
    return messages(_notification(approval), blocks)


def copy(approval: Approval) -> list[Message]:
    """An approver's own card: the action and the asker, and nothing else of the conversation."""
    blocks = [
        _title(approval),
        *action(approval),
        context(
            f"Asked by {mention(approval.asker)} in {place(approval.channel, approval.private)}"
        ),
    ]
    if approval.decision:
        blocks += _outcome(approval, with_note=False)
    else:
        blocks += [section(_deadline(approval)), choices(approval)]
    return messages(_notification(approval), blocks)


def action(approval: Approval) -> list[Block]:
    """All that would run, to the letter."""
    asked = approval.request.action
    files = (
        f"Reads the file {escape(visible(file.name), 300)} ({file.size:,} bytes)"
        for file in asked.files
    )
    warnings = (f"⚠️ *This seems to hold {escape(each, 200)}.*" for each in approval.warnings)
    return [
        *literal(visible(asked.text)),
        *listing([*files, *warnings]),
        context(escape(approval.spec.terms)),
    ]


def choices(approval: Approval, *more: Block) -> Block:
    return buttons(
        button("Approve", Button.APPROVE, approval.id, "primary"),
        button("Edit", Button.EDIT, approval.id),
        button("Reject", Button.REJECT, approval.id, "danger"),
        button("Respond", Button.RESPOND, approval.id),
        *more,
    )


def standing(approval: Approval) -> str:
    """How a request that is no longer open ended, as mrkdwn."""
    return _DECIDED[approval.decision or "expired"].format(who=mention(approval.decided_by)) + "."


def reminder(approval: Approval) -> list[Message]:
    who = "" if _is_asked_directly(approval) else f" {mention(*approval.approvers)}"
    text = f"Reminder{who}: a request from {mention(approval.asker)} still waits for a decision."
    return messages("Reminder: a request still waits", listing([f"{text} {_deadline(approval)}"]))


def holding(approval: Approval) -> list[Message]:
    text = "I will get to new messages here once the request above is decided."
    withdraw = buttons(button("Withdraw request", Button.WITHDRAW, approval.id))
    return messages(text, [section(text), *([] if approval.decision else [withdraw])])


def _is_asked_directly(approval: Approval) -> bool:
    """Approvers have had their own copy, or none is wanted, so the thread mentions nobody."""
    return approval.private or bool(approval.copies)


def _title(approval: Approval) -> Block:
    attempt = approval.request.attempt
    which_try = f" (try {attempt} of {limits.TRIES_PER_TURN})" if attempt else ""
    return header(approval.spec.title + which_try)


def _notification(approval: Approval) -> str:
    state = standing(approval) if approval.decision else "Approval needed."
    return f"{escape(approval.spec.title)}: {state}\n{escape(visible(approval.action.text), 500)}"


def _deadline(approval: Approval) -> str:
    return f"Open until {moment(approval.expires_at)}."


def _repair(request: Request) -> list[Block]:
    if request.failed_text is None:
        return []
    error = request.failed_with or ""
    tail = error if len(error) <= _ERROR_TAIL else "…" + error[-_ERROR_TAIL:]
    before, after = (
        visible(text).split("\n") for text in (request.failed_text, request.action.text)
    )
    diff = [*difflib.unified_diff(before, after, lineterm="", n=2)][2:]
    return [
        section("*The last try failed:*"),
        *literal(tail),
        section("*What changed:*"),
        *literal("\n".join(diff) or "Nothing"),
        section("*The whole of it:*"),
    ]


def _confirmation(approval: Approval) -> list[Block]:
    return [
        section(
            "Approvers may not be able to see this conversation. If you send them the request, "
            f"they see your name and the {escape(approval.spec.argument)} above with its file "
            f"names, and nothing else. {_deadline(approval)}"
        ),
        buttons(
            button("Send to approvers", Button.CONFIRM, approval.id, "primary"),
            button("Withdraw", Button.WITHDRAW, approval.id),
        ),
    ]


def _outcome(approval: Approval, *, with_note: bool) -> list[Block]:
    blocks = [section(f"*{standing(approval)}*")]
    if approval.decision == "edit":
        blocks += [context("In its place:"), *literal(visible(approval.action.text))]
    elif approval.note and with_note:
        blocks += quoted(approval.note)
    return blocks
