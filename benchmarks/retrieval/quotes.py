"""What quote mode shows: for casual questions, for attached files, and beside saved answers."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.retrieval.sets import OWN_QUESTIONS
from bot.turns.evidence.reading import open_reader, parts_of
from graphs.assistant import build_assistant
from graphs.evidence.library import Library
from graphs.state.context import RunContext
from graphs.state.memory import Exchange, Memory
from graphs.state.thread import Attachment, Part, ThreadContent
from graphs.state.turn import Reply, Turn
from graphs.text.phrases import Phrase
from infra.config.settings import Settings
from infra.knowledge.knowledge import Knowledge
from infra.knowledge.saved_answers import remove_answer, save_answer
from infra.knowledge.search.access import Access
from infra.knowledge.search.evaluation import Question, load_questions
from infra.knowledge.search.reading import Documents
from infra.knowledge.types import EVERYONE, Scope, is_saved_answer

HALVES = ("tuning", "held_out")
_LENGTHS = ("normal", "short")


class Asker:
    def __init__(self, knowledge: Knowledge, settings: Settings) -> None:
        self.knowledge = knowledge
        library = Library(knowledge, Documents(knowledge.db))
        self._assistant = build_assistant(library, None, settings, knowledge.embedder)
        self._access = Access(knowledge.db, Scope(members=True))

    async def ask(self, text: str, memory: Memory | None = None, **context: Any) -> Reply:
        turn = Turn(id="1", text=text, author="Asker", scope=self._access.scope)
        given = {"turn": turn, "memory": memory or Memory()}
        state = await self._assistant.ainvoke(given, context=RunContext(self._access, **context))
        return state["reply"]


def shares(asked: Sequence[tuple[Question, Reply]], *, misses: bool) -> str:
    answerable = [(each, reply) for each, reply in asked if each.answerable]
    missed = [each for each, reply in answerable if not _quotes(reply, each)]
    length = statistics.median(len(reply.text) for _, reply in answerable)
    line = (
        f"evidence quoted {1 - len(missed) / len(answerable):.3f} of {len(answerable)}, "
        f"in a median of {length:.0f} characters"
    )
    if others := [bool(reply.sources) for each, reply in asked if not each.answerable]:
        line += f"; {sum(others)} of {len(others)} with no answer get a quote"
    return "\n".join([line, *(f"    not quoted: {each.question}" for each in missed if misses)])


async def attached(asker: Asker, half: str, *, misses: bool) -> None:
    """Each question comes with its file, and then again later in that file's thread."""
    questions = load_questions(OWN_QUESTIONS / f"attached_{half}.jsonl")
    files = {name: await _read(OWN_QUESTIONS / "attached" / name) for name in _sources(questions)}
    for length in _LENGTHS:
        asked = []
        for each in questions:
            thread = ThreadContent(attachments=(files[each.source],))
            asked.append((each, await asker.ask(each.question, thread=thread, length=length)))
        print(f"{half:10} with the file, {length}: {shares(asked, misses=misses)}", flush=True)
    asked = []
    for each in questions:
        first = next(q.question for q in questions if q.source == each.source and q is not each)
        earlier = Exchange(author="Asker", message=first, question=first, kind="answer")
        thread = ThreadContent(attachments=(replace(files[each.source], is_new=False),))
        memory = Memory(exchanges=[earlier], documents=[])
        asked.append((each, await asker.ask(each.question, memory, thread=thread)))
    print(f"{half:10} later in its thread: {shares(asked, misses=misses)}", flush=True)


async def saved(asker: Asker, half: str) -> None:
    """All of the answers are saved at once, and asked for in their own and in other questions."""
    lines = (OWN_QUESTIONS / f"saved_{half}.jsonl").read_text("utf-8").splitlines()
    records, db = [*map(json.loads, lines)], asker.knowledge.db
    author = {"author_id": "U0EXPERT", "author_name": "Expert", "audience": EVERYONE}
    answers = [
        await save_answer(db, question=each["question"], answer=each["answer"], **author)
        for each in records
    ]
    try:
        await asker.knowledge.prepare()
        for kind in ("same", "other"):
            replies = [await asker.ask(text) for each in records for text in each[kind]]
            shown = [r for r in replies if any(is_saved_answer(s.name) for s in r.sources)]
            settled = sum(not _says_closest(reply) for reply in shown)
            print(
                f"{half:10} {kind} question: {settled} of {len(replies)} settled, "
                f"{len(shown) - settled} shown as a close passage"
            )
    finally:
        for answer in answers:
            await remove_answer(db, answer.id)


def _says_closest(reply: Reply) -> bool:
    phrases = (Phrase.CLOSEST, Phrase.CLOSEST_ONE)
    return any(each.say(language) in reply.text for each in phrases for language in ("en", "ko"))


def _quotes(reply: Reply, asked: Question) -> bool:
    quoted = "\n".join(line for line in reply.text.splitlines() if line.startswith(">"))
    return any(asked.is_answered_in(each.name or each.title, quoted) for each in reply.sources)


def _sources(questions: Sequence[Question]) -> set[str]:
    return {each.source for each in questions if each.source}


async def _read(path: Path) -> Attachment:
    async with open_reader() as reader:
        document = await reader.read(path.name, path.read_bytes())  # noqa: ASYNC240
    return Attachment(path.name, None, tuple(Part(*part) for part in parts_of(document)))
