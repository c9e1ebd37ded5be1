"""Score the search on a team's own questions."""

import json
import re
import statistics
import time
import unicodedata
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from infra import limits
from infra.errors import VouchError
from infra.knowledge.indexing.passages import prose_of
from infra.knowledge.types import Findings, Passage, Scope, Searcher
from infra.text import clean
from infra.text.decoding import decode

TOP = 4
_RANKED = 10
FILE_BYTES = 20 * limits.MEGABYTE
_EXAMPLE = '{"question": "…", "source": "leave.md", "evidence": "a phrase from it"}'
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff\x1a]*")


class Question(BaseModel, frozen=True):
    question: str
    source: str | None = None
    """The document that answers it."""
    evidence: str | None = None
    """A phrase of the passage that answers it."""
    earlier: tuple[str, ...] = ()
    """What was asked before it in the same thread."""

    @property
    def answerable(self) -> bool:
        return bool(self.source or self.evidence)

    def is_answered_by(self, passage: Passage) -> bool:
        return self.is_answered_in(passage.source, passage.text)

    def is_answered_in(self, source: str, text: str) -> bool:
        if self.source and not _same_document(source, self.source):
            return False
        phrase = _words(self.evidence or "")
        return phrase in _words(text) or phrase in _words(prose_of(text))


class Miss(BaseModel, frozen=True):
    question: str
    problem: Literal["not found", "wrongly unanswerable", "wrongly answerable"]
    expected: str | None
    found: list[str]


class Evaluation(BaseModel, frozen=True):
    questions: int
    answerable: int
    recall: float | None
    """The share of answerable questions with their evidence in the top four."""
    mrr: float | None
    """Mean reciprocal rank within the top ten."""
    balanced_accuracy: float | None
    """Of the answerable verdict. It needs questions of both kinds."""
    median_ms: float
    p95_ms: float
    misses: list[Miss]


def _words(text: str) -> str:
    """Line breaks, case and Markdown's marks do not decide whether a phrase is there."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _same_document(found: str, expected: str) -> bool:
    """Either may be named from a folder further up."""
    a, b = (
        "/" + name.replace("\\", "/").removeprefix("./").casefold() for name in (found, expected)
    )
    return a.endswith(b) or b.endswith(a)


def load_questions(path: Path) -> list[Question]:
    """One JSON object a line. An array of them, or indented objects, are read too."""
    try:
        with path.open("rb") as file:
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise VouchError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    if len(data) > FILE_BYTES:
        raise VouchError(f"{path} is larger than {FILE_BYTES // limits.MEGABYTE} MB. Split it.")
    questions = []
    for line, record in _records(decode(data), path):
        try:
            questions.append(_question(record))
        except ValueError as problem:
            raise _refusal(path, line, str(problem)) from None
    if not questions:
        raise VouchError(f"{path} holds no questions. Write one a line: {_EXAMPLE}")
    return questions


def _records(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while (gap := _BETWEEN_RECORDS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            raise _refusal(path, line, "this is not valid JSON") from None
        yield line, record


def _question(record: Any) -> Question:
    if not isinstance(record, dict):
        raise ValueError("this is not a JSON object")
    fields = {key.strip().casefold(): value for key, value in record.items()}
    texts = {}
    for name in ("question", "source", "evidence"):
        value = fields.get(name)
        if not isinstance(value, str | None):
            raise ValueError(f'"{name}" must be text in quotes, or null')
        texts[name] = clean(value or "").strip() or None
    if not texts["question"]:
        raise ValueError('"question" is missing or empty')
    if not fields.keys() & {"source", "evidence"}:
        raise ValueError('"source" and "evidence" are missing; null says that there is no answer')
    earlier = fields.get("earlier") or []
    if not (isinstance(earlier, list) and all(isinstance(each, str) for each in earlier)):
        raise ValueError('"earlier" must be a list of messages, as ["What is FMLA?"]')
    return Question.model_validate({**texts, "earlier": [*map(clean, earlier)]})


def _refusal(path: Path, line: int, problem: str) -> VouchError:
    return VouchError(f"{path}, line {line}: {problem}. A line looks like {_EXAMPLE}")


async def evaluate(
    searcher: Searcher,
    questions: Sequence[Question],
    scope: Scope | None = None,
    follow_up: Callable[[Question], Awaitable[Findings]] | None = None,
) -> Evaluation:
    """`follow_up` searches for a question that has earlier ones. Without it, each stands alone."""
    scope = scope or Scope(members=True)
    # The first search loads the index, which is no part of a search's time.
    await searcher.search(questions[0].question, scope)
    ranks: list[int | None] = []
    right: dict[bool, list[bool]] = {True: [], False: []}
    times, misses = [], []
    for question in questions:
        started = time.perf_counter()
        if follow_up and question.earlier:
            findings = await follow_up(question)
        else:
            findings = await searcher.search(question.question, scope, _RANKED)
        turns = 1 + len(question.earlier) if follow_up else 1
        times.append(1000 * (time.perf_counter() - started) / turns)
        right[question.answerable].append(findings.answerable == question.answerable)
        problem = None
        if findings.answerable != question.answerable:
            problem = "wrongly answerable" if findings.answerable else "wrongly unanswerable"
        if question.answerable:
            hits = map(question.is_answered_by, findings.passages)
            rank = next((rank for rank, hit in enumerate(hits, 1) if hit), None)
            ranks.append(rank)
            problem = problem if rank and rank <= TOP else "not found"
        if problem:
            found = [passage.source for passage in findings.passages[:TOP]]
            misses.append(
                Miss(
                    question=question.question,
                    problem=problem,
                    expected=question.source,
                    found=found,
                )
            )
    rates = [statistics.fmean(verdicts) for verdicts in right.values() if verdicts]
    return Evaluation(
        questions=len(questions),
        answerable=len(ranks),
        recall=statistics.fmean(bool(rank and rank <= TOP) for rank in ranks) if ranks else None,
        mrr=statistics.fmean(1 / rank if rank else 0 for rank in ranks) if ranks else None,
        balanced_accuracy=statistics.fmean(rates) if len(rates) == len(right) else None,
        median_ms=statistics.median(times),
        p95_ms=sorted(times)[int(0.95 * len(times))],
        misses=misses,
    )
