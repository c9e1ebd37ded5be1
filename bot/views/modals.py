"""The modals of a conversation: deciding, rewinding, commenting, and settings."""

from collections.abc import Mapping, Sequence

from bot.views import dispute
from bot.views.actions import Modal
from bot.views.approvals import call, grant, votes
from bot.views.approvals import card as card_view
from bot.views.approvals.schema_form import SchemaForm
from bot.views.kit import long_input
from bot.views.kit.blocks import Block, context, escape, mention, quoted, section
from bot.views.kit.forms import View, choice, field, modal, text_box
from infra.approvals.ledger import Approval, Card
from infra.conversations.handoffs import Handoff
from infra.conversations.people.preferences import NOTES_LENGTH, Preferences
from infra.conversations.turns.inbox import InboxRow
from infra.knowledge.corrections import Standing
from infra.text.catalogue import tr, translated

DEFAULT = "default"
_BLOCKS = _OPTIONS = 100


def edit(card: Card, id: str) -> View:
    approval = card.call(id)
    blocks = [_which(translated(approval.spec.title), approval.asker), *_inputs(approval)]
    if card.is_batch:
        blocks.append(context(tr("Saving clears the approvals so far. Then approve on the card.")))
        return modal(Modal.EDIT, tr("Edit this call"), votes.ballot(approval), blocks, tr("Save"))
    blocks += [
        context(tr("Submitting approves exactly this.")),
        *call.terms(approval.spec, approval.asker),
    ]
    if approval.quorum > 1:
        blocks.append(
            context(tr("A change clears the approvals so far, and yours is then the first."))
        )
    if approval.grant_terms:
        unchanged = tr("Unless you change something, you also approve the grant that is proposed:")
        blocks += [context(unchanged), *grant.limits(approval.grant_terms)]
    return modal(Modal.EDIT, tr("Edit and approve"), votes.ballot(approval), blocks, tr("Approve"))


def outdated(fresh: View, typed: Mapping[str, str]) -> View:
    """A form in place of one that another's change has outdated, above what was typed there."""
    note = tr("*The request was edited meanwhile.* This is how it stands now. Nothing was saved.")
    blocks, theirs = [section(note)], []
    for block in fresh["blocks"]:
        if element := block.get("element"):
            # Slack keeps what was typed into an input for as long as its ids stay the same.
            block = block | {"element": element | {"action_id": fresh["private_metadata"]}}
            text = typed.get(block["block_id"]) if "multiline" in element else None
            if text and text != element.get("initial_value"):
                theirs.append(f"{block['label']['text']}: {text}")
        blocks.append(block)
    if theirs:
        blocks += [context(tr("Your form had:")), *quoted("\n".join(theirs))]
    return fresh | {"blocks": blocks[:_BLOCKS]}


def reword(card: Card, id: str) -> View:
    """The asker's own edit, before any approver has seen the request."""
    blocks = _inputs(card.call(id))
    if card.is_batch:
        return modal(Modal.REWORD, tr("Edit this call"), id, blocks, tr("Save"))
    blocks.append(context(tr("Approvers see only what you send from here.")))
    return modal(Modal.REWORD, tr("Edit and send"), id, blocks, tr("Send to approvers"))


def reword_handoff(handoff: Handoff) -> View:
    blocks = [
        *long_input.fields(tr("Question"), handoff.question),
        context(tr("Experts see only what you send from here.")),
    ]
    return modal(
        Modal.REWORD_HANDOFF, tr("Edit and send"), handoff.id, blocks, tr("Send to experts")
    )


def reject(card: Card, id: str) -> View:
    blocks = [
        _which(card_view.title(card), card.lead.asker),
        field("text", tr("Reason"), text_box(), optional=True),
    ]
    return modal(Modal.REJECT, tr("Reject the request"), id, blocks, tr("Reject"))


def respond(card: Card, id: str) -> View:
    blocks = [
        _which(card_view.title(card), card.lead.asker),
        field("text", tr("The result"), text_box()),
        context(
            tr("Nothing is run. Your text stands in for the result, and the answer credits you.")
        ),
    ]
    return modal(Modal.RESPOND, tr("Respond instead"), id, blocks, tr("Send"))


def rewind(turn: InboxRow) -> View:
    blocks = [
        *long_input.fields(tr("Question"), turn.text),
        context(tr("I continue from just before this question, and forget what came after it.")),
    ]
    return modal(Modal.REWIND, tr("Change the question"), turn.id, blocks, tr("Ask"))


def comment(turn_id: str, disputable: Sequence[Standing]) -> View:
    blocks = [
        section(tr("Thanks, your vote is stored.")),
        field("text", tr("Anything to add?"), text_box(), optional=True),
    ]
    if disputable:
        options = {str(each.id): dispute.option(each) for each in disputable[: _OPTIONS - 1]}
        passages = choice({DEFAULT: tr("No")} | options, DEFAULT)
        blocks += [
            field("passage", tr("Is a source wrong?"), passages, optional=True),
            context(tr("If so, your words go into the thread, for the document's owner to check.")),
        ]
    return modal(Modal.COMMENT, tr("Feedback"), turn_id, blocks, tr("Send"))


def settings(current: Preferences, models: Sequence[str]) -> View:
    languages = {DEFAULT: tr("The language of my question"), "en": "English", "ko": "한국어"}
    lengths = {"short": tr("Short"), "normal": tr("Normal"), "long": tr("Long")}
    blocks = [
        field("language", tr("Language"), choice(languages, current.language or DEFAULT)),
        field("length", tr("Answer length"), choice(lengths, current.length)),
    ]
    if models:
        offered = {DEFAULT: tr("The team's default"), **{model: model for model in models}}
        blocks.append(
            field("model", tr("Model"), choice(offered, current.model or DEFAULT), optional=True)
        )
    # A line that was offered may not fit. It is shown all the same, to be made room for.
    notes = text_box(current.notes, length=max(NOTES_LENGTH, len(current.notes)))
    blocks += [
        field("notes", tr("About you"), notes, optional=True),
        context(tr("A few lines, such as your office. I use them only in your direct messages.")),
    ]
    return modal(Modal.SETTINGS, tr("Your settings"), "", blocks, tr("Save"))


def _inputs(approval: Approval) -> list[Block]:
    spec, text = approval.spec, approval.action.text
    if spec.typed:
        return SchemaForm(spec, text).blocks() or call.action(approval)[:1]
    label = call.argument_name(spec).capitalize()
    return long_input.fields(label, text, multiline=spec.multiline, length=spec.max_length)


def _which(title: str, asker: str) -> Block:
    """The Home tab's list moves as others decide, so a click may open another request's form."""
    asked = tr("Asked by {who}", who=mention(asker))
    return context(f"*{escape(title, 300)}* · {asked}")
