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

DEFAULT = "default"
UNSAVED, EVERYONE, THIS_CHANNEL = "unsaved", "everyone", "channel"


def edit(approval: Approval) -> View:
    spec, text = approval.spec, approval.action.text
    if spec.typed:
        inputs = SchemaForm(spec, text).blocks() or card.action(approval)[:1]
    else:
        label = spec.argument.capitalize()
        inputs = long_input.fields(label, text, multiline=spec.multiline, length=spec.max_length)
    notes = [context(f"Submitting approves exactly this. {escape(spec.terms, 2_000)}")]
    if approval.quorum > 1:
        notes.append(context("A change clears the approvals so far, and yours is then the first."))
    return modal(Modal.EDIT, "Edit and approve", card.ballot(approval), inputs + notes, "Approve")


def reject(approval: Approval) -> View:
    reason = field("text", "Reason", text_box(), optional=True)
    return modal(Modal.REJECT, "Reject the request", approval.id, [reason], "Reject")


def respond(approval: Approval) -> View:
    blocks = [
        field("text", "The result", text_box()),
        context("Nothing is run. Your text stands in for the result, and the answer credits you."),
    ]
    return modal(Modal.RESPOND, "Respond instead", approval.id, blocks, "Send")


def answer(handoff: Handoff, *, in_channel: bool, for_outsiders: bool) -> View:
    audiences = {UNSAVED: "Don't save it", EVERYONE: "Save it for all members"}
    if in_channel:
        audiences[THIS_CHANNEL] = "Save it for this channel only"
    # The asker of a private question agreed to show it to the experts, not to everyone.
    question = text_box("" if handoff.private else shorten(handoff.question, 300), length=300)
    warning = context("⚠️ A guest, or another company, will read your answer.")
    blocks = [
        *quoted(shorten(handoff.question, 3_000)),
        *([warning] if for_outsiders else []),
        field("text", "Your answer", text_box()),
        field(
            "audience",
            "For the next person",
            choice(audiences, UNSAVED, "radio_buttons"),
            optional=True,
        ),
        field("question", "Save it under this question", question, optional=True),
        context("Whoever gets a saved answer sees this question, so leave out what is personal."),
    ]
    return modal(Modal.ANSWER, "Answer", handoff.id, blocks, "Send")


def correct_answer(saved: SavedAnswer) -> View:
    blocks = [
        field("text", "The answer", text_box(saved.answer)),
        field("question", "The question", text_box(saved.question)),
        context("From now on it is cited under your name and today's date."),
    ]
    return modal(Modal.CORRECT_ANSWER, "Correct the answer", str(saved.id), blocks, "Save")


def rewind(turn: InboxRow) -> View:
    blocks = [
        *long_input.fields("Question", turn.text),
        context("I continue from just before this question, and forget what came after it."),
    ]
    return modal(Modal.REWIND, "Change the question", turn.id, blocks, "Ask")


def comment(turn_id: str) -> View:
    blocks = [
        section("Thanks, your vote is stored."),
        field("text", "Anything to add?", text_box(), optional=True),
    ]
    return modal(Modal.COMMENT, "Feedback", turn_id, blocks, "Send")


def settings(current: Preferences, models: Sequence[str]) -> View:
    languages = {DEFAULT: "The language of my question", "en": "English", "ko": "한국어"}
    lengths = {"short": "Short", "normal": "Normal", "long": "Long"}
    blocks = [
        field("language", "Language", choice(languages, current.language or DEFAULT)),
        field("length", "Answer length", choice(lengths, current.length)),
    ]
    if models:
        offered = {DEFAULT: "The team's default", **{model: model for model in models}}
        blocks.append(
            field("model", "Model", choice(offered, current.model or DEFAULT), optional=True)
        )
    return modal(Modal.SETTINGS, "Your settings", "", blocks, "Save")
