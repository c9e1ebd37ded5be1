"""The modals of a conversation: deciding, rewinding, commenting, and settings."""

from collections.abc import Sequence

from bot.views.actions import Modal
from bot.views.approvals import card
from bot.views.approvals.schema_form import SchemaForm
from bot.views.kit import long_input
from bot.views.kit.blocks import Block, context, escape, mention, section
from bot.views.kit.forms import View, choice, field, modal, text_box
from infra.approvals.ledger import Approval
from infra.conversations.handoffs import Handoff
from infra.conversations.inbox import InboxRow
from infra.conversations.people.preferences import Preferences
from infra.text.catalogue import tr, translated

DEFAULT = "default"


def edit(approval: Approval) -> View:
    terms = escape(translated(approval.spec.terms), 2_000)
    notes = [context(f"{tr('Submitting approves exactly this.')} {terms}")]
    if approval.quorum > 1:
        notes.append(
            context(tr("A change clears the approvals so far, and yours is then the first."))
        )
    blocks = [_which(approval), *_inputs(approval), *notes]
    return modal(Modal.EDIT, tr("Edit and approve"), card.ballot(approval), blocks, tr("Approve"))


def reword(approval: Approval) -> View:
    """The asker's own edit, before any approver has seen the request."""
    blocks = [*_inputs(approval), context(tr("Approvers see only what you send from here."))]
    return modal(Modal.REWORD, tr("Edit and send"), approval.id, blocks, tr("Send to approvers"))


def reword_handoff(handoff: Handoff) -> View:
    blocks = [
        *long_input.fields(tr("Question"), handoff.question),
        context(tr("Experts see only what you send from here.")),
    ]
    return modal(
        Modal.REWORD_HANDOFF, tr("Edit and send"), handoff.id, blocks, tr("Send to experts")
    )


def reject(approval: Approval) -> View:
    blocks = [_which(approval), field("text", tr("Reason"), text_box(), optional=True)]
    return modal(Modal.REJECT, tr("Reject the request"), approval.id, blocks, tr("Reject"))


def respond(approval: Approval) -> View:
    blocks = [
        _which(approval),
        field("text", tr("The result"), text_box()),
        context(
            tr("Nothing is run. Your text stands in for the result, and the answer credits you.")
        ),
    ]
    return modal(Modal.RESPOND, tr("Respond instead"), approval.id, blocks, tr("Send"))


def rewind(turn: InboxRow) -> View:
    blocks = [
        *long_input.fields(tr("Question"), turn.text),
        context(tr("I continue from just before this question, and forget what came after it.")),
    ]
    return modal(Modal.REWIND, tr("Change the question"), turn.id, blocks, tr("Ask"))


def comment(turn_id: str) -> View:
    blocks = [
        section(tr("Thanks, your vote is stored.")),
        field("text", tr("Anything to add?"), text_box(), optional=True),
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
    return modal(Modal.SETTINGS, tr("Your settings"), "", blocks, tr("Save"))


def _inputs(approval: Approval) -> list[Block]:
    spec, text = approval.spec, approval.action.text
    if spec.typed:
        return SchemaForm(spec, text).blocks() or card.action(approval)[:1]
    label = card.argument_name(spec).capitalize()
    return long_input.fields(label, text, multiline=spec.multiline, length=spec.max_length)


def _which(approval: Approval) -> Block:
    """The Home tab's list moves as others decide, so a click may open another request's form."""
    asked = tr("Asked by {who}", who=mention(approval.asker))
    return context(f"*{escape(translated(approval.spec.title), 300)}* · {asked}")
