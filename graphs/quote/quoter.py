"""The local grader decides, and the answer is a quotation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphs.evidence.library import RETRIEVAL_LENGTH
from graphs.quote.choosing import worth_quoting
from graphs.quote.excerpts import excerpt, weighed
from graphs.quote.followup import Interpreter, Reading
from graphs.quote.versions import is_older, versions_of
from graphs.state.evidence import Evidence
from graphs.state.turn import Reply
from graphs.steps import replies
from graphs.steps.step import Step
from graphs.text.phrases import Phrase
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Searcher
from infra.text import shorten
from infra.text.terms import keywords, share_found

QUOTES = 2
# For each length setting: how many quotes, and about how many characters of each.
_SIZES = {"short": (1, 250), "normal": (QUOTES, 700), "long": (3, 3_000)}
_STANDINGS = {"older": Phrase.OLDER_VERSION, "other": Phrase.OTHER_VERSION}


@dataclass(frozen=True)
class Quoter:
    searcher: Searcher
    closeness: Closeness = field(default_factory=Closeness)

    async def read(self, step: Step) -> Reading:
        text = shorten(step.prose or step.turn.text, RETRIEVAL_LENGTH)
        interpreter = Interpreter(self.searcher, self.closeness)
        return await interpreter.read(text, step.memory.last_asked, step.turn.scope)

    async def find(self, step: Step) -> list[Evidence]:
        if said := _expert_answers(step):
            return said
        reading = await self.read(step)
        if not reading.findings.answerable:
            return []
        count, _ = _SIZES[step.context.length]
        best = worth_quoting(reading.findings.passages, reading.question)[:count]
        current, *others = versions_of(best[0], reading.findings.passages, reading.question)
        quotes = []
        for passage in [current, others[0]] if others else best:
            item = Evidence.from_passage(passage)
            if others and passage is not current:
                standing = "older" if is_older(passage, current) else "other"
                item = item.model_copy(update={"standing": standing})
            quotes.append(await self._cut(item, step, reading.message, reading.topic))
        return quotes

    async def answer(self, step: Step, found: Sequence[Evidence], *lead: str) -> Reply:
        parts = [*lead]
        for number, item in enumerate(found, 1):
            if item.kind in ("web", "attachment"):
                item = await self._cut(item, step, shorten(step.prose, RETRIEVAL_LENGTH))
            if phrase := _STANDINGS.get(item.standing):
                parts.append(step.say(phrase))
            parts.append(replies.quote(step, item, number))
        return replies.compose(step, "answer", *parts, evidence=found)

    async def _cut(self, item: Evidence, step: Step, question: str, topic: str = "") -> Evidence:
        if item.is_typed:
            return item
        _, length = _SIZES[step.context.length]
        pieces = await weighed(item, question, self.closeness, topic)
        return item.model_copy(update={"text": excerpt(pieces, length)})


def _expert_answers(step: Step) -> list[Evidence]:
    """What an expert said in this thread, if the message asks the same again."""
    words = keywords(step.turn.text)
    return [
        exchange.as_evidence()
        for exchange in reversed(step.memory.exchanges)
        if exchange.kind == "noted"
        and words
        and share_found(words, f"{exchange.question} {exchange.message}") >= 3 / 4
    ]
