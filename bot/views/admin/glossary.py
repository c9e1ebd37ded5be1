"""Terms, the words that wait for an admin, and the glossary's modals."""

from collections.abc import Sequence
from dataclasses import asdict

from bot.views.actions import Button, Modal
from bot.views.kit.blocks import (
    Block,
    Message,
    button,
    buttons,
    context,
    escape,
    messages,
    quoted,
    section,
)
from bot.views.kit.forms import View, asking_first, choice, field, modal, text_box
from infra import limits
from infra.glossary.pending_store import Pending
from infra.glossary.store import Changes
from infra.glossary.types import Candidate, Entry, Result
from infra.text import shorten
from infra.text.catalogue import mark, tr, translated, trn

REPLACE = "replace"
_WORTH_OFFERING = 0.5
_STAGES = {
    "rules": mark("Stage: rules (a term or an alias)."),
    "similarity": mark("Stage: similarity (the local model)."),
    "model": mark("Stage: model (the language model)."),
    "person": mark("Stage: person (an admin)."),
}


def term(result: Result) -> list[Message]:
    word, stage = escape(result.word), tr(_STAGES[result.stage])
    if result.term is None:
        lead = tr("I am not sure what “{word}” stands for, so it has gone to an admin.", word=word)
        return messages(lead, [section(lead), context(f"{stage} {_closest(result.candidates)}")])
    lead = tr("“{word}” is *{term}*", word=word, term=escape(result.term))
    confidence = tr("Confidence: {number}.", number=f"{result.confidence:.2f}")
    meaning = section(f"{lead}\n{escape(result.meaning, 2_000)}".strip())
    return messages(lead, [meaning, context(f"{stage} {confidence}")])


def summary(terms: int) -> list[Block]:
    text = trn(
        "The glossary has {count:,} term. `/vouch glossary export` sends it to you as CSV.",
        "The glossary has {count:,} terms. `/vouch glossary export` sends it to you as CSV.",
        terms,
    )
    return [section(text, button(tr("Import CSV"), Button.IMPORT_GLOSSARY, "glossary"))]


def waiting(word: Pending) -> list[Block]:
    question = tr(
        "What does *{word}* stand for? Looked up {count:,}×.",
        word=escape(word.word),
        count=word.times_asked,
    )
    dismiss = asking_first(
        button(tr("Dismiss"), Button.DISMISS_TERM, str(word.id)),
        tr("Dismiss this word?"),
        tr("“{word}” leaves the list, until somebody looks it up again.", word=word.word),
    )
    choose = button(tr("Choose the term"), Button.SETTLE_TERM, str(word.id), "primary")
    return [section(question), context(_closest(word.candidates)), buttons(choose, dismiss)]


def settle(word: Pending) -> View:
    # A poor match that stands ready in the box gets approved unread.
    best = next((each for each in word.candidates[:1] if each.confidence >= _WORTH_OFFERING), None)
    meaning = best.meaning if best and best.is_new else ""
    blocks = [
        section(tr("*{word}* becomes an alias of this term.", word=escape(word.word))),
        field(
            "term",
            tr("Standard term"),
            text_box(best.term if best else "", multiline=False, length=limits.TERM_LENGTH),
        ),
        field("meaning", tr("Its meaning, if the term is new"), text_box(meaning), optional=True),
        context(_closest(word.candidates)),
    ]
    return modal(Modal.SETTLE_TERM, tr("Make it a rule"), str(word.id), blocks, tr("Approve"))


def settled(word: str, entry: Entry, *, kept_meaning: bool) -> str:
    lines = [tr("This is a rule now: {word} → {term}", word=word, term=entry.term)]
    if kept_meaning:
        lines.append(tr("The term keeps its meaning: {meaning}", meaning=entry.meaning))
    return "\n".join(lines)


def importing() -> View:
    modes = {"merge": tr("Add and update"), REPLACE: tr("Replace the whole glossary")}
    blocks = [
        field("file", tr("A CSV file"), {"type": "file_input", "max_files": 1}),
        field("mode", tr("How"), choice(modes, "merge", "radio_buttons")),
        context(
            tr("Its columns are term, meaning, aliases and internal. One bad row imports nothing.")
        ),
    ]
    return modal(Modal.IMPORT_GLOSSARY, tr("Import the glossary"), "", blocks, tr("Import"))


def replacing(lost: Sequence[str], subject: str) -> View:
    warning = trn(
        "*{count:,} term will be removed, in whole or in part,* since the file lacks it:",
        "*{count:,} terms will be removed, in whole or in part,* since the file lacks them:",
        len(lost),
    )
    blocks = [
        section(warning),
        *quoted(shorten(", ".join(lost), 2_000)),
        context(tr("Nothing has changed yet. The audit record will keep what is removed.")),
    ]
    return modal(
        Modal.REPLACE_GLOSSARY, tr("Replace the glossary?"), subject, blocks, tr("Replace")
    )


def imported(changes: Changes, warning: str) -> str:
    counts = tr(
        "Terms: {added:,} added, {changed:,} changed, {removed:,} removed, "
        "{unchanged:,} unchanged.",
        **asdict(changes),
    )
    return f"{counts} {translated(warning)}".strip()


def _closest(candidates: Sequence[Candidate]) -> str:
    listed = ", ".join(f"{each.term} ({each.confidence:.2f})" for each in candidates)
    return (
        tr("Closest: {terms}", terms=escape(listed, 2_000)) if listed else tr("Nothing is close.")
    )
