"""The research steps without a model: the local grader decides, and the answer is a quotation."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphs.ask import Ask
from graphs.citations import Evidence
from graphs.markdown import paragraphs
from graphs.research.followup import in_context, leans_back
from graphs.research.researcher import QUERY_LENGTH
from graphs.research.state import Attempt, Check, Research
from graphs.words import keywords, share_found
from infra.knowledge.types import Passage, Searcher
from infra.text import shorten

QUOTES = 3
# A runner-up is quoted too when its score is at least this share of the best.
CLOSE_SCORE = 0.9
# A follow-up's passages are sifted, so it starts with more of them.
FOLLOW_UP_PASSAGES = 8


@dataclass(frozen=True)
class Quoter:
    searcher: Searcher

    async def find(self, ask: Ask) -> list[Evidence]:
        text = shorten(ask.turn.text, QUERY_LENGTH)
        if experts := _expert_answers(ask):
            return experts
        looks = [self._alone, self._in_context]
        for look in reversed(looks) if leans_back(text) else looks:
            if passages := await look(ask, text):
                best = passages[0].score
                close = [each for each in passages[1:] if each.score >= best * CLOSE_SCORE]
                return [Evidence.from_passage(each) for each in [passages[0], *close]]
        return []

    async def find_again(self, ask: Ask, queries: Sequence[str]) -> list[Evidence]:
        """Rewording takes a model, and the first look has already tried the context."""
        return []

    async def write(self, ask: Ask, state: Research) -> Attempt:
        # What a card brought is the answer: the documents had fallen short.
        numbered = list(enumerate(state.evidence, 1))
        quoted = ([each for each in numbered if each[1].kind != "document"] or numbered)[:QUOTES]
        return Attempt(
            relevant=[number for number, _ in quoted],
            coverage="enough" if quoted else "none",
            answer=paragraphs(*(ask.quote(item, number) for number, item in quoted)),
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

    async def _alone(self, ask: Ask, text: str) -> list[Passage]:
        findings = await self.searcher.search(text, ask.turn.scope)
        return findings.passages if findings.answerable else []

    async def _in_context(self, ask: Ask, text: str) -> list[Passage]:
        """The earlier question would find its own passage again, so the new words must be there."""
        earlier = ask.memory.last_asked
        if not earlier or earlier.kind != "answer":
            return []
        query = in_context(text, earlier.question)
        findings = await self.searcher.search(query, ask.turn.scope, FOLLOW_UP_PASSAGES)
        if not findings.answerable:
            return []
        words = keywords(text)
        needed = 1 / 2 if leans_back(text) else 3 / 4
        return [
            each
            for each in findings.passages
            if share_found(words, f"{each.source} {each.title} {each.place} {each.text}") >= needed
        ]


def _expert_answers(ask: Ask) -> list[Evidence]:
    """What an expert said in this thread, if the message asks the same again."""
    words = keywords(ask.turn.text)
    return [
        Evidence(kind="person", title=exchange.author, text=exchange.message)
        for exchange in reversed(ask.memory.exchanges)
        if exchange.kind == "noted"
        and words
        and share_found(words, f"{exchange.question} {exchange.message}") >= 3 / 4
    ]
