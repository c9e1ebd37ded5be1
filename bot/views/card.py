"""A request's card, drawn from the ledger alone, and the notices that go with it."""

import difflib

from bot.views import arguments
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
    plain,
    quoted,
    section,
    visible,
)
from infra import limits
from infra.approvals.ledger import Approval
from infra.approvals.types import Request, ToolSpec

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
    if not approval.quorum:
        return _without_card(approval)
    request = approval.request
    blocks = [
        _title(approval),
        *_description(approval.spec),
        *([] if approval.revision and not approval.decision else _repair(request)),
        *action(approval),
        section(f"*Why:* {escape(request.reason, 2_000)}"),
        context(f"Asked by {mention(approval.asker)}"),
    ]
    if approval.decision:
        blocks += _outcome(approval, with_note=True)
    elif approval.confirmed:
        withdraw = button("Withdraw", Button.WITHDRAW, approval.id)
        waiting = "an approver" if _is_asked_directly(approval) else _yet_to_vote(approval)
        blocks += [
            *votes(approval),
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
        *_description(approval.spec),
        *action(approval),
        context(
            f"Asked by {mention(approval.asker)} in {place(approval.channel, approval.private)}"
        ),
    ]
    if approval.decision:
        blocks += _outcome(approval, with_note=False)
    else:
        blocks += [*votes(approval), section(_deadline(approval)), choices(approval)]
    return messages(_notification(approval), blocks)


def action(approval: Approval) -> list[Block]:
    """All that would run, to the letter. Once it is decided, what was first asked."""
    asked = approval.request.action if approval.decision else approval.action
    files = (
        f"Reads the file {escape(visible(file.name), 300)} ({file.size:,} bytes)"
        for file in asked.files
    )
    # Among several approvers, an edit brings its own warnings.
    found = approval.warnings if asked == approval.action or approval.quorum == 1 else []
    warnings = (f"⚠️ *This seems to hold {escape(each, 200)}.*" for each in found)
    return [
        *_text(approval.spec, asked.text),
        *listing([*files, *warnings]),
        context(escape(approval.spec.terms)),
    ]


def votes(approval: Approval) -> list[Block]:
    """For an open request that takes several people: who has approved, and how many must still."""
    if approval.quorum <= 1:
        return []
    if not approval.voters:
        return [section(f"*{approval.quorum} different people must approve.*")]
    lines = [
        f"*Approved so far by {mention(*approval.voters)}. "
        f"Approvals still needed: {approval.quorum - len(approval.voters)}.*"
    ]
    if approval.revision:
        editor = mention(approval.voters[0])
        lines.insert(0, f"{editor} edited this, so any earlier approval no longer counts.")
    return listing(lines)


def ballot(approval: Approval) -> str:
    """What a vote is cast on: the request's id, and after an edit also which revision was shown."""
    return f"{approval.id}:{approval.revision}" if approval.revision else approval.id


def choices(approval: Approval, *more: Block) -> Block:
    respond = [button("Respond", Button.RESPOND, approval.id)] if approval.quorum <= 1 else []
    return buttons(
        button("Approve", Button.APPROVE, ballot(approval), "primary"),
        button("Edit", Button.EDIT, approval.id),
        button("Reject", Button.REJECT, approval.id, "danger"),
        *respond,
        *more,
    )


def standing(approval: Approval) -> str:
    """How a request that is no longer open ended, as mrkdwn."""
    if not approval.quorum:
        return "No approval is needed: the operator allows this tool."
    decision, voters = approval.decision or "expired", approval.voters
    if decision == "edit" and len(voters) > 1:
        return f"Edited by {mention(voters[0])}, and approved by {mention(*voters)}."
    people = voters if decision == "approve" and voters else [approval.decided_by]
    return _DECIDED[decision].format(who=mention(*people)) + "."


def reminder(approval: Approval) -> list[Message]:
    who = "" if _is_asked_directly(approval) else f" {_yet_to_vote(approval)}"
    text = f"Reminder{who}: a request from {mention(approval.asker)} still waits for a decision."
    return messages("Reminder: a request still waits", listing([f"{text} {_deadline(approval)}"]))


def edited(approval: Approval) -> list[Message]:
    """Slack notifies nobody of a changed card, and those who had approved must do so again."""
    editor = approval.voters[0]
    others = () if _is_asked_directly(approval) else approval.approvers
    who = mention(*(id for id in others if id != editor))
    text = f"{mention(editor)} edited the request above, and it needs approving as it is now."
    return messages("A request was edited", listing([f"{who} {text}".strip()]))


def holding(approval: Approval) -> list[Message]:
    text = "I will get to new messages here once the request above is decided."
    withdraw = buttons(button("Withdraw request", Button.WITHDRAW, approval.id))
    return messages(text, [section(text), *([] if approval.decision else [withdraw])])


def _without_card(approval: Approval) -> list[Message]:
    """Nobody is asked, but the thread still sees the call."""
    blocks = [
        section(f"*{escape(approval.spec.title)}*"),
        *action(approval),
        context(standing(approval)),
    ]
    return messages(_notification(approval), blocks)


def _text(spec: ToolSpec, text: str) -> list[Block]:
    return arguments.listed(spec.typed, text) if spec.typed else literal(visible(text))


def _description(spec: ToolSpec) -> list[Block]:
    """A server's tool has no title but its name, so its own account of it is shown, as that."""
    if not spec.server or not spec.description:
        return []
    said = visible(" ".join(spec.description.split()))
    return [{"type": "context", "elements": [plain(f"The server describes it as: {said}", 300)]}]


def _yet_to_vote(approval: Approval) -> str:
    return mention(*(id for id in approval.approvers if id not in approval.voters))


def _is_asked_directly(approval: Approval) -> bool:
    """Approvers have had their own copy, or none is wanted, so the thread mentions nobody."""
    return approval.private or bool(approval.copies)


def _title(approval: Approval) -> Block:
    attempt = approval.request.attempt
    which_try = f" (try {attempt} of {limits.TRIES_PER_TURN})" if attempt else ""
    return header(approval.spec.title + which_try)


def _notification(approval: Approval) -> str:
    state = standing(approval) if approval.decision else "Approval needed."
    summary = visible(approval.spec.summary(approval.action.text))
    return f"{escape(approval.spec.title)}: {state}\n{escape(summary, 500)}"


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
    if approval.action != approval.request.action:
        lead = "In its place:" if approval.decision == "edit" else "It had been edited to:"
        blocks += [context(lead), *_text(approval.spec, approval.action.text)]
    if approval.note and with_note and approval.decision != "edit":
        blocks += quoted(approval.note)
    return blocks
