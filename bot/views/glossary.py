"""Terms, the words that wait for an admin, and the glossary's modals."""

from collections.abc import Sequence

from bot.views.actions import Button, Modal
from bot.views.blocks import Block, Message, button, buttons, context, escape, messages, section
from bot.views.forms import View, choice, field, modal, text_box
from infra import limits
from infra.glossary.pending_store import Pending
from infra.glossary.types import Candidate, Result

REPLACE = "replace"
_STAGES = {"rules": "a rule", "similarity": "the local model", "model": "the language model"}


def term(result: Result) -> list[Message]:
    word = escape(result.word)
    if result.term is None:
        lead = f"I am not sure what “{word}” stands for, so it has gone to an admin."
        return messages(
            lead, [section(lead), context(f"Stage: person. {_closest(result.candidates)}")]
        )
    lead = f"“{word}” is *{escape(result.term)}*"
    how = f"Stage: {result.stage} ({_STAGES[result.stage]}). Confidence: {result.confidence:.2f}."
    return messages(
        lead, [section(f"{lead}\n{escape(result.meaning, 2_000)}".strip()), context(how)]
    )


def summary(terms: int) -> list[Block]:
    text = f"The glossary has {terms:,} terms. `/vouch glossary export` sends it to you as CSV."
    return [section(text, button("Import CSV", Button.IMPORT_GLOSSARY, "glossary"))]


def waiting(word: Pending) -> list[Block]:
    return [
        section(f"What does *{escape(word.word)}* stand for? Looked up {word.times_asked:,}×."),
        context(_closest(word.candidates)),
        buttons(
            button("Choose the term", Button.SETTLE_TERM, str(word.id), "primary"),
            button("Dismiss", Button.DISMISS_TERM, str(word.id)),
        ),
    ]


def settle(word: Pending) -> View:
    best = word.candidates[0] if word.candidates else None
    meaning = best.meaning if best and best.is_new else ""
    blocks = [
        section(f"*{escape(word.word)}* becomes an alias of this term."),
        field(
            "term",
            "Standard term",
            text_box(best.term if best else "", multiline=False, length=limits.TERM_LENGTH),
        ),
        field("meaning", "Its meaning, if the term is new", text_box(meaning), optional=True),
        context(_closest(word.candidates)),
    ]
    return modal(Modal.SETTLE_TERM, "Make it a rule", str(word.id), blocks, "Approve")


def importing() -> View:
    modes = {"merge": "Add and update", REPLACE: "Replace the whole glossary"}
    blocks = [
        field("file", "A CSV file", {"type": "file_input", "max_files": 1}),
        field("mode", "How", choice(modes, "merge", "radio_buttons")),
        context(
            "Its columns are term, meaning, aliases and internal. One bad row imports nothing."
        ),
    ]
    return modal(Modal.IMPORT_GLOSSARY, "Import the glossary", "", blocks, "Import")


def _closest(candidates: Sequence[Candidate]) -> str:
    listed = ", ".join(f"{each.term} ({each.confidence:.2f})" for each in candidates)
    return f"Closest: {escape(listed or 'nothing', 2_000)}"
