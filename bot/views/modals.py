"""The modals of a conversation: deciding, answering, rewinding, commenting, and settings."""

from collections.abc import Sequence

from bot.views import card, long_input
from bot.views.actions import Modal
from bot.views.blocks import context, escape, quoted, section
from bot.views.forms import View, choice, field, modal, text_box
from bot.views.schema_form import SchemaForm
from infra.approvals.ledger import Approval
from infra.conversations.handoffs import Handoff
from infra.conversations.inbox import InboxRow
from infra.conversations.preferences import Preferences
from infra.knowledge.saved_answers import SavedAnswer
from infra.text import shorten
from infra.text.catalogue import retell, tr

DEFAULT = "default"
UNSAVED, EVERYONE, THIS_CHANNEL = "unsaved", "everyone", "channel"


def edit(approval: Approval) -> View:
    spec, text = approval.spec, approval.action.text
    if spec.typed:
        inputs = SchemaForm(spec, text).blocks() or card.action(approval)[:1]
    else:
        label = card.argument_name(spec).capitalize()
        inputs = long_input.fields(label, text, multiline=spec.multiline, length=spec.max_length)
    terms = escape(retell(spec.terms), 2_000)
    notes = [context(f"{tr('Submitting approves exactly this.')} {terms}")]
    if approval.quorum > 1:
        notes.append(
            context(tr("A change clears the approvals so far, and yours is then the first."))
        )
    return modal(
        Modal.EDIT, tr("Edit and approve"), card.ballot(approval), inputs + notes, tr("Approve")
    )


def reject(approval: Approval) -> View:
    reason = field("text", tr("Reason"), text_box(), optional=True)
    return modal(Modal.REJECT, tr("Reject the request"), approval.id, [reason], tr("Reject"))


def respond(approval: Approval) -> View:
    blocks = [
        field("text", tr("The result"), text_box()),
        context(
            tr("Nothing is run. Your text stands in for the result, and the answer credits you.")
        ),
    ]
    return modal(Modal.RESPOND, tr("Respond instead"), approval.id, blocks, tr("Send"))


def answer(handoff: Handoff, *, in_channel: bool, for_outsiders: bool) -> View:
    audiences = {UNSAVED: tr("Don't save it"), EVERYONE: tr("Save it for all members")}
    if in_channel:
        audiences[THIS_CHANNEL] = tr("Save it for this channel only")
    # The asker of a private question agreed to show it to the experts, not to everyone.
    question = text_box("" if handoff.private else shorten(handoff.question, 300), length=300)
    warning = context(tr("⚠️ A guest, or another company, will read your answer."))
    blocks = [
        *quoted(shorten(handoff.question, 3_000)),
        *([warning] if for_outsiders else []),
        field("text", tr("Your answer"), text_box()),
        field(
            "audience",
            tr("For the next person"),
            choice(audiences, UNSAVED, "radio_buttons"),
            optional=True,
        ),
        field("question", tr("Save it under this question"), question, optional=True),
        context(
            tr("Whoever gets a saved answer sees this question, so leave out what is personal.")
        ),
    ]
    return modal(Modal.ANSWER, tr("Answer"), handoff.id, blocks, tr("Send"))


def correct_answer(saved: SavedAnswer) -> View:
    blocks = [
        field("text", tr("The answer"), text_box(saved.answer)),
        field("question", tr("The question"), text_box(saved.question)),
        context(tr("From now on it is cited under your name and today's date.")),
    ]
    return modal(Modal.CORRECT_ANSWER, tr("Correct the answer"), str(saved.id), blocks, tr("Save"))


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
