"""Keyless follow-ups and changes of topic, beside plain searches."""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.retrieval.sets import OWN_QUESTIONS
from graphs.assistant import build_assistant
from graphs.evaluation import converse
from graphs.evidence.library import Library
from graphs.quote.choosing import near_best
from graphs.quote.followup import Interpreter, last_answered
from graphs.quote.quoter import QUOTES
from graphs.state.turn import Reply
from infra.config.settings import Settings
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding
from infra.knowledge.knowledge import Knowledge
from infra.knowledge.search.access import Access
from infra.knowledge.search.evaluation import TOP, load_questions
from infra.knowledge.search.reading import Documents
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Passage, Scope, Searcher

# Of a conversation, the last question and those just before it are asked.
_TURNS = 3


@dataclass(frozen=True)
class Case:
    messages: list[str]
    is_right: Callable[[str, str, str], bool] | None
    """Takes a source, a place and a text. None where the documents have no answer."""


@dataclass(frozen=True)
class Outcome:
    found: bool | None
    """A right passage is among the first four. None where only the reply can be seen."""
    quoted: bool
    answered: bool


class _Remembering(Embedder):
    """The last message is read twice, for its reply and for its ranking, and embedded once."""

    def __init__(self, embedder: Embedder) -> None:
        self.languages = embedder.languages
        self._embedder = embedder
        self._known: dict[str, Encoding] = {}

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        new = [text for text in texts if text not in self._known]
        self._known.update(zip(new, await self._embedder.encode(new), strict=True))
        return [self._known[text] for text in texts]


def own_cases(name: str) -> list[Case]:
    return [
        Case(
            [*asked.earlier, asked.question],
            (lambda source, _, text, asked=asked: asked.is_answered_in(source, text))
            if asked.answerable
            else None,
        )
        for asked in load_questions(OWN_QUESTIONS / f"conversations_{name}.jsonl")
    ]


def write_mtrag(data: Path, folder: Path) -> dict[str, Passage]:
    """A file for each document, with a numbered section for each passage. Returns them by id."""
    documents = defaultdict(list)
    for line in (data / "mtrag/passages.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        documents[re.split("[-_]", record["id"])[0]].append(record)
    folder.mkdir(exist_ok=True)
    passages = {}
    for name, records in documents.items():
        title = " ".join(records[0]["title"].split())
        parts = [f"# {title}"]
        for number, record in enumerate(records, 1):
            lines = record["text"].removeprefix(record["title"]).splitlines()
            # The pages are plain text, so nothing in them may open a heading or a fence.
            body = [" ".join(line.split()).lstrip("#`~=-") for line in lines if line.strip()]
            parts += [f"## {number}", *body]
            passages[record["id"]] = Passage(
                id=record["id"],
                source=f"{name}.md",
                title=title,
                place=str(number),
                link=None,
                text=record["text"],
                score=0,
            )
        (folder / f"{name}.md").write_text("\n\n".join(parts), "utf-8")
    return passages


def mtrag_cases(data: Path, passages: dict[str, Passage]) -> tuple[list[Case], list[Case]]:
    """The follow-ups of the tasks that tuning never saw, and the same questions as new topics."""
    follow_ups = []
    for line in (data / "mtrag/tasks.jsonl").read_text("utf-8").splitlines()[1::2]:
        task = json.loads(line)
        asked = [turn["text"] for turn in task["turns"] if turn["speaker"] == "user"]
        right = {(passages[id].source, passages[id].place) for id in task["passages"]}
        if len(asked) > 1 and task["answerability"] != "UNDERSPECIFIED":
            is_right = (
                None
                if task["answerability"] == "UNANSWERABLE"
                else lambda source, place, _, right=right: (source, place) in right
            )
            follow_ups.append((asked[0], Case(asked[-_TURNS:], is_right)))
    openings = [opening for opening, _ in follow_ups]
    new_topics = [
        replace(case, messages=[openings[index - len(openings) // 3], case.messages[-1]])
        for index, (_, case) in enumerate(follow_ups)
    ]
    return [case for _, case in follow_ups], new_topics


async def searched(searcher: Searcher, case: Case, joined: int) -> Outcome:
    """Search for the last `joined` messages as one, and quote as a first question is quoted."""
    findings = await searcher.search(" ".join(case.messages[-joined:]), Scope(members=True), TOP)
    quoted = near_best(findings.passages)[:QUOTES] if findings.answerable else []
    return Outcome(_holds(case, findings.passages), _holds(case, quoted), findings.answerable)


async def asked(knowledge: Knowledge, settings: Settings, cases: Sequence[Case]) -> list[Outcome]:
    outcomes, scope = [], Scope(members=True)
    access = Access(knowledge.db, scope)
    for case in cases:
        embedder = _Remembering(knowledge.embedder)
        assistant = build_assistant(
            Library(knowledge, Documents(knowledge.db)), None, settings, embedder
        )
        interpreter = Interpreter(knowledge, Closeness(embedder), scope)
        *earlier, last = case.messages
        _, memory = await converse(assistant, earlier, access)
        (reply,), _ = await converse(assistant, [last], access, memory)
        ranked = (await interpreter.read(last, last_answered(memory))).findings.passages
        outcomes.append(replace(_outcome(case, reply), found=_holds(case, ranked[:TOP])))
    return outcomes


def summary(cases: Sequence[Case], outcomes: Sequence[Outcome]) -> str:
    pairs = list(zip(cases, outcomes, strict=True))
    answerable = [outcome for case, outcome in pairs if case.is_right]
    refusals = [not outcome.answered for case, outcome in pairs if not case.is_right]
    found = [each.found for each in answerable if each.found is not None]
    verdict = (
        statistics.fmean(each.answered for each in answerable) + statistics.fmean(refusals)
    ) / 2
    return (
        f"recall@4 {f'{statistics.fmean(found):.3f}' if found else 'n/a  '}  "
        f"quoted {statistics.fmean(each.quoted for each in answerable):.3f}  "
        f"wrong quotes {sum(each.answered and not each.quoted for each in outcomes):3}  "
        f"verdict {verdict:.3f}  ({len(answerable)} answerable of {len(cases)})"
    )


def _holds(case: Case, passages: Sequence[Passage]) -> bool:
    return bool(case.is_right) and any(case.is_right(p.source, p.place, p.text) for p in passages)


def _outcome(case: Case, reply: Reply) -> Outcome:
    cited = [(each.name, place) for each in reply.sources for place in each.place.split("; ")]
    quoted = bool(case.is_right) and any(case.is_right(*each, reply.text) for each in cited)
    return Outcome(None, quoted, bool(reply.sources))
