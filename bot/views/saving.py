"""The modals in which a person writes an answer, saves it or corrects it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.views import dispute, home
from bot.views.actions import Modal
from bot.views.handoff import standing
from bot.views.kit.blocks import TEXT_LENGTH, Block, context, mention, quoted, section
from bot.views.kit.forms import View, choice, field, modal, text_box
from infra.conversations.handoffs import Handoff
from infra.knowledge.saved_answers import SavedAnswer
from infra.text import shorten
from infra.text.catalogue import mark, tr

UNSAVED, EVERYONE, THIS_CHANNEL = "unsaved", "everyone", "channel"
KEEP_BOTH = "both"
LATE = "late"

_AUDIENCES = {
    UNSAVED: mark("Don't save it"),
    EVERYONE: mark("Save it for all members"),
    THIS_CHANNEL: mark("Save it for this channel only"),
}


@dataclass(frozen=True)
class AnswerForm:
    """What the form holds. When it is drawn again, nothing that was typed is lost."""

    text: str = ""
    question: str = ""
    audience: str = UNSAVED
    wordings: str = ""
    """Other ways in which the question was put, one a line."""
    earlier: SavedAnswer | None = None
    """An answer to the same question, which this one may replace."""
    people: int = 0
    """How many have been given that one."""


def answer(
    handoff: Handoff,
    *,
    in_channel: bool,
    for_outsiders: bool,
    draft: AnswerForm | None = None,
    note: str = "",
) -> View:
    """If the hand-off has ended while the answer was being written, the form says how."""
    # The asker of a private question agreed to show it to the experts, not to everyone.
    draft = draft or AnswerForm(question="" if handoff.private else handoff.question)
    blocks = quoted(shorten(handoff.question, TEXT_LENGTH))
    if for_outsiders:
        blocks.append(context(tr("⚠️ A guest, or another company, will read your answer.")))
    if handoff.is_settled:
        advice = tr("Your answer has not been posted. You can still send it.")
        blocks.insert(0, section(f"*{standing(handoff)}*\n{advice}"))
    blocks += _fields(draft, [UNSAVED, EVERYONE, *[THIS_CHANNEL] * in_channel], note)
    subject = f"{handoff.id}:{LATE}" if handoff.is_settled else handoff.id
    return modal(Modal.ANSWER, tr("Answer"), subject, blocks, tr("Send"))


def saving(id: Modal, subject: str, draft: AnswerForm, *, in_channel: bool, note: str) -> View:
    """For an answer that is only saved, and posted nowhere."""
    blocks = _fields(draft, [EVERYONE, *[THIS_CHANNEL] * in_channel], note)
    return modal(id, tr("Save an answer"), subject, blocks, tr("Save"))


def correct_answer(saved: SavedAnswer, people: int, typed: Mapping[str, str] | None = None) -> View:
    """`people` have been given it. `typed` is a correction that somebody else's has overtaken."""
    blocks = []
    if typed:
        overtaken = tr(
            "*{who} changed this answer while you were writing.* Yours is not saved yet. "
            "Saving it replaces theirs:",
            who=mention(saved.author_id),
        )
        blocks += [section(overtaken), *home.saved_text(saved)]
    typed = typed or {
        "text": saved.answer,
        "question": saved.question,
        "wordings": "\n".join(saved.wordings),
    }
    blocks += [
        field("text", tr("The answer"), text_box(typed["text"])),
        field("question", tr("The question"), text_box(typed["question"])),
        _wordings(typed["wordings"]),
        context(tr("From now on it is cited under your name and today's date.")),
        *dispute.telling(people),
    ]
    return modal(Modal.CORRECT_ANSWER, tr("Correct the answer"), saved.revision, blocks, tr("Save"))


def _fields(draft: AnswerForm, audiences: Sequence[str], note: str) -> list[Block]:
    """`note` is mrkdwn, and bears on the choice of an audience."""
    optional = UNSAVED in audiences
    labels = {value: tr(_AUDIENCES[value]) for value in audiences}
    chosen = choice(labels, draft.audience if draft.audience in labels else None, "radio_buttons")
    question = text_box(shorten(draft.question, 300), length=300)
    return [
        *(_replacing(draft.earlier, draft.people) if draft.earlier else []),
        field("text", tr("Your answer"), text_box(shorten(draft.text, TEXT_LENGTH))),
        field("audience", tr("For the next person"), chosen, optional=optional),
        *([context(note)] if note else []),
        field("question", tr("Save it under this question"), question, optional=optional),
        context(
            tr("Whoever gets a saved answer sees this question, so leave out what is personal.")
        ),
        *([_wordings(draft.wordings)] if draft.wordings else []),
    ]


def _wordings(lines: str) -> Block:
    label = tr("It settles these wordings too, one a line. Delete any that ask something else.")
    fitting = f"{lines}\n"[:TEXT_LENGTH].rpartition("\n")[0]
    return field("wordings", label, text_box(fitting), optional=True)


def _replacing(earlier: SavedAnswer, people: int) -> list[Block]:
    options = {earlier.revision: tr("Replace it with mine"), KEEP_BOTH: tr("Keep both")}
    return [
        section(tr("*This question has a saved answer already.* Nothing is sent or saved yet.")),
        *home.saved_text(earlier),
        field("earlier", tr("That answer"), choice(options, earlier.revision, "radio_buttons")),
        *dispute.telling(people),
    ]
