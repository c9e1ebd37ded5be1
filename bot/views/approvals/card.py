"""A card, drawn from the ledger alone: one call, or a batch."""

from collections.abc import Sequence

from bot.views import direct
from bot.views.actions import Button
from bot.views.approvals import account, call, grant, votes
from bot.views.kit.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    header,
    listing,
    mention,
    messages,
    notice,
    place,
    quoted,
    section,
    visible,
)
from infra import limits
from infra.approvals.ledger import Approval, Card
from infra.text.catalogue import tr, translated


def in_thread(card: Card, personal: Sequence[str]) -> list[Message]:
    lead = card.lead
    if lead.spec.signs_in:
        return account.sign_in(lead)
    if not lead.quorum:
        return _without_card(card)
    blocks = [header(title(card)), *_body(card, in_thread=True)]
    # A batch's calls often have one reason.
    reasons = [escape(each.request.reason, 2_000) for each in card.calls]
    is_shared = len({*reasons}) == 1
    reasons = reasons[:1] if is_shared else [f"({n}) {why}" for n, why in enumerate(reasons, 1)]
    blocks += listing(tr("*Why:* {reason}", reason=reason) for reason in reasons)
    blocks.append(context(tr("Asked by {who}", who=mention(lead.asker))))
    blocks += [] if lead.decision else direct.personal(personal)
    if lead.decision:
        blocks += _outcome(card, with_note=True)
    elif lead.confirmed:
        withdraw = button(tr("Withdraw"), Button.WITHDRAW, lead.id)
        blocks += [*at_stake(card), *listing([votes.waiting(lead)]), votes.choices(card, withdraw)]
    else:
        blocks += _confirmation(card)
    return messages(_notification(card), blocks)


def copy(card: Card) -> list[Message]:
    """An approver's own card: the calls and the asker, and nothing else of the conversation."""
    lead = card.lead
    if lead.decision == "withdrawn":
        blank = notice(tr("The request was withdrawn."))[0]
        return [{**blank, "blocks": [header(title(card)), *blank["blocks"]]}]
    where = place(lead.channel, lead.private)
    blocks = [
        header(title(card)),
        *_body(card, in_thread=False),
        context(tr("Asked by {who} in {where}", who=mention(lead.asker), where=where)),
    ]
    if lead.decision:
        blocks += _outcome(card, with_note=False)
    else:
        blocks += [*at_stake(card), section(votes.deadline(lead)), votes.choices(card)]
    return messages(_notification(card), blocks)


def title(card: Card) -> str:
    if card.is_batch:
        return tr("Run {count} calls, in this order", count=len(card.calls))
    own, attempt = translated(card.lead.spec.title), card.lead.request.attempt
    if not attempt:
        return own
    most = limits.TRIES_PER_TURN
    return tr("{title} (try {number} of {most})", title=own, number=attempt, most=most)


def terms(card: Card) -> list[Block]:
    """Each once, however many calls share them."""
    blocks = (block for spec in card.tools for block in call.terms(spec, card.lead.asker))
    return [*{str(block): block for block in blocks}.values()]


def at_stake(card: Card) -> list[Block]:
    """What stands above Approve, wherever that is."""
    return [*grant.proposed(card.lead), *votes.so_far(card)]


def gist(card: Card) -> str:
    return "\n".join(
        visible(each.spec.summary(each.action.text)) for each in card.open or card.calls
    )


def holding(lead: Approval) -> list[Message]:
    text = tr("I will get to new messages here once the request above is decided.")
    withdraw = buttons(button(tr("Withdraw request"), Button.WITHDRAW, lead.id))
    return messages(text, [section(text), *([] if lead.decision else [withdraw])])


def _body(card: Card, *, in_thread: bool) -> list[Block]:
    if card.is_batch:
        return [
            *(block for spec in card.tools for block in call.description(spec, named=True)),
            *(block for each in card.calls for block in call.in_batch(each, in_thread=in_thread)),
            *terms(card),
        ]
    [only] = card.calls
    is_as_asked = bool(only.decision or not only.edited_text)
    return [
        *call.description(only.spec),
        *(call.repair(only.request) if in_thread and is_as_asked else []),
        *call.action(only, as_asked=is_as_asked),
        *terms(card),
    ]


def _without_card(card: Card) -> list[Message]:
    """Nobody is asked, but the thread still sees each call."""
    blocks = [block for each in card.calls for block in call.in_batch(each, in_thread=True)]
    if not card.is_batch:
        blocks = [section(f"*{escape(title(card))}*"), *call.action(card.lead)]
    return messages(
        f"{escape(title(card))}\n{escape(gist(card), 500)}",
        [*blocks, *terms(card), context(votes.standing(card))],
    )


def _notification(card: Card) -> str:
    state = votes.standing(card) if card.lead.decision else tr("Approval needed.")
    name = title(card) if card.is_batch else translated(card.lead.spec.title)
    return f"{escape(name)}: {state}\n{escape(gist(card), 500)}"


def _confirmation(card: Card) -> list[Block]:
    lead = card.lead
    warning = tr(
        "Approvers may not be able to see this conversation. If you send them the request, "
        "they see your name and the {what} above with its file names, and nothing else.",
        what=escape(call.argument_name(lead.spec)),
    )
    edit = [] if card.is_batch else [button(tr("Edit"), Button.REWORD, lead.id)]
    return [
        section(f"{warning} {votes.deadline(lead)}"),
        buttons(
            button(tr("Send to approvers"), Button.CONFIRM, lead.id, "primary"),
            *edit,
            button(tr("Withdraw"), Button.WITHDRAW, lead.id),
        ),
    ]


def _outcome(card: Card, *, with_note: bool) -> list[Block]:
    lead = card.lead
    blocks = [section(f"*{votes.standing(card)}*")]
    if lead.action != lead.request.action and not card.is_batch:
        said = tr("In its place:") if lead.decision == "edit" else tr("It had been edited to:")
        blocks += [context(said), *call.text(lead.spec, lead.action.text)]
    if lead.note and with_note and lead.decision != "edit":
        # Only Vouch gives a reason for a withdrawal. Any other note is a person's.
        is_own = lead.decision == "withdrawn"
        blocks += quoted(translated(lead.note) if is_own else lead.note)
    return [*blocks, *grant.given(lead)]
