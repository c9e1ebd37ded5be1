"""A request's card, drawn from the ledger alone, and the notices that go with it."""

import difflib

from bot.views.actions import Button
from bot.views.approvals import arguments
from bot.views.kit.blocks import (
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
    notice,
    place,
    plain,
    quoted,
    section,
    visible,
)
from infra import limits
from infra.approvals.ledger import Approval
from infra.approvals.types import Request, ToolSpec
from infra.text.catalogue import mark, tr, translated, trn

_ERROR_TAIL = 1_500
_ARGUMENTS = (mark("query"), mark("code"), mark("address"), mark("arguments"))
_RESTORED = mark(
    "⚠️ *This may have run already.* I was restored from a backup, and do not know what happened "
    "after it was made. Earlier approvals no longer count."
)
_DECIDED = {
    "approve": mark("Approved by {who}."),
    "edit": mark("Edited and approved by {who}."),
    "reject": mark("Rejected by {who}."),
    "respond": mark("Answered by {who}, so nothing was run."),
    "withdrawn": mark("Withdrawn by {who}."),
    "expired": mark("This request expired, so nothing was run."),
}


def card(approval: Approval) -> list[Message]:
    """The card in the conversation."""
    if not approval.quorum:
        return _without_card(approval)
    request = approval.request
    blocks = [
        _title(approval),
        *_description(approval.spec),
        *([] if approval.edited_text and not approval.decision else _repair(request)),
        *action(approval),
        section(tr("*Why:* {reason}", reason=escape(request.reason, 2_000))),
        context(tr("Asked by {who}", who=mention(approval.asker))),
    ]
    if approval.decision:
        blocks += _outcome(approval, with_note=True)
    elif approval.confirmed:
        withdraw = button(tr("Withdraw"), Button.WITHDRAW, approval.id)
        waiting = (
            tr("Waiting for an approver.")
            if _is_asked_directly(approval)
            else tr("Waiting for {who}.", who=_yet_to_vote(approval))
        )
        blocks += [
            *votes(approval),
            *listing([f"{waiting} {_deadline(approval)}"]),
            choices(approval, withdraw),
        ]
    else:
        blocks += _confirmation(approval)
    return messages(_notification(approval), blocks)


def copy(approval: Approval) -> list[Message]:
    """An approver's own card: the action and the asker, and nothing else of the conversation."""
    if approval.decision == "withdrawn":
        blank = notice(tr("The request was withdrawn."))[0]
        return [{**blank, "blocks": [_title(approval), *blank["blocks"]]}]
    where = place(approval.channel, approval.private)
    blocks = [
        _title(approval),
        *_description(approval.spec),
        *action(approval),
        context(tr("Asked by {who} in {where}", who=mention(approval.asker), where=where)),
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
        trn(
            "Reads the file {name} ({count:,} byte)",
            "Reads the file {name} ({count:,} bytes)",
            file.size,
            name=escape(visible(file.name), 300),
        )
        for file in asked.files
    )
    # Among several approvers, an edit brings its own warnings.
    found = approval.warnings if asked == approval.action or approval.quorum == 1 else []
    warnings = (
        tr("⚠️ *This seems to hold {what}.*", what=escape(translated(each), 200)) for each in found
    )
    restored = [tr(_RESTORED)] if approval.restored and not approval.decision else []
    return [
        *_text(approval.spec, asked.text),
        *listing([*restored, *files, *warnings]),
        *([context(escape(translated(terms)))] if (terms := approval.spec.terms) else []),
    ]


def votes(approval: Approval) -> list[Block]:
    """For an open request that takes several people: who has approved, and how many must still."""
    if approval.quorum <= 1:
        return []
    if not approval.voters:
        return [section(tr("*{count} different people must approve.*", count=approval.quorum))]
    lines = [
        tr(
            "*Approved so far by {who}. Approvals still needed: {count}.*",
            who=mention(*approval.voters),
            count=approval.quorum - len(approval.voters),
        )
    ]
    if approval.edited_text:
        editor = mention(approval.voters[0])
        lines.insert(
            0, tr("{who} edited this, so any earlier approval no longer counts.", who=editor)
        )
    return listing(lines)


def ballot(approval: Approval) -> str:
    """What a vote is cast on: the request's id, and once revised also which revision was shown."""
    return f"{approval.id}:{approval.revision}" if approval.revision else approval.id


def choices(approval: Approval, *more: Block) -> Block:
    respond = [button(tr("Respond"), Button.RESPOND, approval.id)] if approval.quorum <= 1 else []
    return buttons(
        button(tr("Approve"), Button.APPROVE, ballot(approval), "primary"),
        button(tr("Edit"), Button.EDIT, approval.id),
        button(tr("Reject"), Button.REJECT, approval.id, "danger"),
        *respond,
        *more,
    )


def standing(approval: Approval) -> str:
    """How a request that is no longer open ended, as mrkdwn."""
    if not approval.quorum:
        return tr("No approval is needed: the operator allows this tool.")
    decision, voters = approval.decision or "expired", approval.voters
    if decision == "edit" and len(voters) > 1:
        return tr(
            "Edited by {editor}, and approved by {who}.",
            editor=mention(voters[0]),
            who=mention(*voters),
        )
    people = voters if decision == "approve" and voters else [approval.decided_by]
    return tr(_DECIDED[decision], who=mention(*people))


def reminder(approval: Approval) -> list[Message]:
    sentence = (
        mark("Reminder: a request from {asker} still waits for a decision.")
        if _is_asked_directly(approval)
        else mark("Reminder {who}: a request from {asker} still waits for a decision.")
    )
    text = tr(sentence, who=_yet_to_vote(approval), asker=mention(approval.asker))
    return messages(
        tr("Reminder: a request still waits"), listing([f"{text} {_deadline(approval)}"])
    )


def edited(approval: Approval) -> list[Message]:
    """Slack notifies nobody of a changed card, and those who had approved must do so again."""
    editor = approval.voters[0]
    others = () if _is_asked_directly(approval) else approval.approvers
    who = mention(*(id for id in others if id != editor))
    text = tr(
        "{who} edited the request above, and it needs approving as it is now.", who=mention(editor)
    )
    waiting = [tr("Waiting for {who}.", who=who)] if who else []
    return messages(tr("A request was edited"), listing([text, *waiting]))


def holding(approval: Approval) -> list[Message]:
    text = tr("I will get to new messages here once the request above is decided.")
    withdraw = buttons(button(tr("Withdraw request"), Button.WITHDRAW, approval.id))
    return messages(text, [section(text), *([] if approval.decision else [withdraw])])


def argument_name(spec: ToolSpec) -> str:
    """What a tool's text is called."""
    return tr(spec.argument) if spec.argument in _ARGUMENTS else spec.argument


def _without_card(approval: Approval) -> list[Message]:
    """Nobody is asked, but the thread still sees the call."""
    blocks = [
        section(f"*{escape(translated(approval.spec.title))}*"),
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
    line = tr("The server describes it as: {description}", description=said)
    return [{"type": "context", "elements": [plain(line, 300)]}]


def _yet_to_vote(approval: Approval) -> str:
    return mention(*(id for id in approval.approvers if id not in approval.voters))


def _is_asked_directly(approval: Approval) -> bool:
    """Approvers have had their own copy, or none is wanted, so the thread mentions nobody."""
    return approval.private or bool(approval.copies)


def _title(approval: Approval) -> Block:
    title, attempt = translated(approval.spec.title), approval.request.attempt
    if attempt:
        most = limits.TRIES_PER_TURN
        title = tr("{title} (try {number} of {most})", title=title, number=attempt, most=most)
    return header(title)


def _notification(approval: Approval) -> str:
    state = standing(approval) if approval.decision else tr("Approval needed.")
    summary = visible(approval.spec.summary(approval.action.text))
    return f"{escape(translated(approval.spec.title))}: {state}\n{escape(summary, 500)}"


def _deadline(approval: Approval) -> str:
    return tr("Open until {time}.", time=moment(approval.expires_at))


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
        section(tr("*The last try failed:*")),
        *literal(tail),
        section(tr("*What changed:*")),
        *literal("\n".join(diff) or tr("Nothing")),
        section(tr("*The whole of it:*")),
    ]


def _confirmation(approval: Approval) -> list[Block]:
    warning = tr(
        "Approvers may not be able to see this conversation. If you send them the request, "
        "they see your name and the {what} above with its file names, and nothing else.",
        what=escape(argument_name(approval.spec)),
    )
    return [
        section(f"{warning} {_deadline(approval)}"),
        buttons(
            button(tr("Send to approvers"), Button.CONFIRM, approval.id, "primary"),
            button(tr("Edit"), Button.REWORD, approval.id),
            button(tr("Withdraw"), Button.WITHDRAW, approval.id),
        ),
    ]


def _outcome(approval: Approval, *, with_note: bool) -> list[Block]:
    blocks = [section(f"*{standing(approval)}*")]
    if approval.action != approval.request.action:
        lead = tr("In its place:") if approval.decision == "edit" else tr("It had been edited to:")
        blocks += [context(lead), *_text(approval.spec, approval.action.text)]
    if approval.note and with_note and approval.decision != "edit":
        # Only Vouch gives a reason for a withdrawal. Any other note is a person's.
        is_own = approval.decision == "withdrawn"
        blocks += quoted(translated(approval.note) if is_own else approval.note)
    return blocks
