"""The research steps without a model: the local grader decides, and the answer is a quotation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from graphs.citations import Evidence
from graphs.research.choosing import versions_of, worth_quoting
from graphs.research.excerpts import excerpt, weighed
from graphs.research.followup import Interpreter, Reading
from graphs.research.state import Attempt, Check, Research
from graphs.steps.ask import Ask
from graphs.steps.library import RETRIEVAL_LENGTH
from graphs.steps.markdown import paragraphs
from graphs.steps.phrases import Phrase
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Searcher
from infra.text import shorten
from infra.text.terms import keywords, share_found

QUOTES = 2
# For each length setting: how many quotes, and about how many characters of each.
_SIZES = {"short": (1, 250), "normal": (QUOTES, 700), "long": (3, 3_000)}
# The long setting's, and a colleague's word. A model that was switched off may have left more.
_MOST_QUOTES = 4
_OLDER = "older than another version"


@dataclass(frozen=True)
class Quoter:
    searcher: Searcher
    closeness: Closeness = field(default_factory=Closeness)

    async def read(self, ask: Ask) -> Reading:
        text = shorten(ask.prose or ask.turn.text, RETRIEVAL_LENGTH)
        interpreter = Interpreter(self.searcher, self.closeness)
        return await interpreter.read(text, ask.memory.last_asked, ask.turn.scope)

    async def find(self, ask: Ask) -> list[Evidence]:
        if said := _expert_answers(ask):
            return said
        reading = await self.read(ask)
        if not reading.findings.answerable:
            return []
        count, _ = _SIZES[ask.context.length]
        best = worth_quoting(reading.findings.passages, reading.question)[:count]
        current, *others = versions_of(best[0], reading.findings.passages, reading.question)
        quotes = []
        for passage in [current, others[0]] if others else best:
            item = Evidence.from_passage(passage)
            if others and passage.date and current.date and passage.date < current.date:
                item = item.model_copy(update={"standing": _OLDER})
            quotes.append(await self._cut(item, ask, reading.message, reading.topic))
        return quotes

    async def find_again(
        self,
        ask: Ask,
        queries: Sequence[str],
        kept: Sequence[Evidence] = (),
        unfinished: Sequence[Evidence] = (),
    ) -> list[Evidence]:
        """Rewording takes a model, and the first look has already tried the context."""
        return []

    async def write(self, ask: Ask, state: Research) -> Attempt:
        # What a card brought is the answer: the documents had fallen short.
        numbered = list(enumerate(state.evidence, 1))
        brought = [each for each in numbered if each[1].kind in ("web", "person")]
        quoted = brought[:QUOTES] or numbered[:_MOST_QUOTES]
        parts = []
        for number, item in quoted:
            if item.kind in ("web", "attachment"):
                item = await self._cut(item, ask, shorten(ask.prose, RETRIEVAL_LENGTH))
            if item.standing == _OLDER:
                parts.append(ask.say(Phrase.OLDER_VERSION))
            parts.append(ask.quote(item, number))
        return Attempt(
            relevant=[number for number, _ in quoted],
            coverage="enough" if quoted else "none",
            answer=paragraphs(*parts),
            missing="",
            other_words="",
            web_query="",
        )

    async def check(self, ask: Ask, state: Research) -> Check:
        """Only a quotation passes. A draft left by a model that is now switched off does not."""
        verbatim = state.attempt == await self.write(ask, state)
        return Check(
            problem="",
            support="supported" if verbatim else "unsupported",
            answers_question=True,
            better_question="",
        )

    def query(self, ask: Ask, attempt: Attempt) -> str:
        return ask.question

    async def _cut(self, item: Evidence, ask: Ask, question: str, topic: str = "") -> Evidence:
        if item.is_typed:
            return item
        _, length = _SIZES[ask.context.length]
        pieces = await weighed(item, question, self.closeness, topic)
        return item.model_copy(update={"text": excerpt(pieces, length)})


def _expert_answers(ask: Ask) -> list[Evidence]:
    """What an expert said in this thread, if the message asks the same again."""
    words = keywords(ask.turn.text)
    return [
        exchange.as_evidence()
        for exchange in reversed(ask.memory.exchanges)
        if exchange.kind == "noted"
        and words
        and share_found(words, f"{exchange.question} {exchange.message}") >= 3 / 4
    ]
