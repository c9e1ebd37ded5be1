"""The research steps without a model: the local grader decides, and the answer is a quotation."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphs.citations import Evidence
from graphs.memory import TOPIC_LENGTH, Exchange
from graphs.research.followup import change_of_subject, in_context, leans_back, topic_of
from graphs.research.researcher import RETRIEVAL_LENGTH
from graphs.research.state import Attempt, Check, Research
from graphs.steps.ask import Ask
from graphs.steps.markdown import paragraphs
from infra.knowledge.types import Passage, Searcher
from infra.text import shorten
from infra.text.terms import keywords, share_found

QUOTES = 2
# A runner-up is quoted too when its score is at least this share of the best.
CLOSE_SCORE = 0.9
# The grader vouches for the best passage only, so one far below it is never quoted in its place.
FAIR_SCORE = 0.6
# A follow-up's passages are sifted, so it starts with more of them.
FOLLOW_UP_PASSAGES = 12
HINT_LENGTH = 300


@dataclass(frozen=True)
class Quoter:
    searcher: Searcher

    async def find(self, ask: Ask) -> list[Evidence]:
        if said := _expert_answers(ask):
            return said
        best = _near_best(await self._passages(ask), CLOSE_SCORE)[:QUOTES]
        # The parts of one section read best in their own order.
        if len({(passage.source, passage.place) for passage in best}) == 1:
            best.sort(key=lambda passage: passage.position)
        return [Evidence.from_passage(passage) for passage in best]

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

    async def _passages(self, ask: Ask) -> list[Passage]:
        text = shorten(ask.turn.text, RETRIEVAL_LENGTH)
        earlier = ask.memory.last_asked
        if earlier and leans_back(text):
            found = await self._of_new_subject(ask, earlier) or await self._in_context(ask, earlier)
            # One word alone would find some passage, and not the one that was meant.
            return found or (await self._search(ask, text) if len(keywords(text)) > 1 else [])
        found = await self._search(ask, text)
        if not found and earlier and earlier.kind == "answer" and len(text) <= TOPIC_LENGTH:
            return await self._in_context(ask, earlier)
        return found

    async def _of_new_subject(self, ask: Ask, earlier: Exchange) -> list[Passage]:
        """The same question of another document, where the message names one."""
        topic = topic_of(earlier)
        if not (change := change_of_subject(ask.turn.text, topic)):
            return []
        # The last quote brings other words for the topic: a column limit may be a line length.
        quote = " ".join(line[2:] for line in earlier.reply.splitlines() if line.startswith("> "))
        query = f"{topic} {quote[:HINT_LENGTH]}".replace(*change)
        words = keywords(ask.turn.text)
        found = await self._search(ask, query, FOLLOW_UP_PASSAGES)
        return [each for each in found if share_found(words, f"{each.source} {each.title}") == 1]

    async def _in_context(self, ask: Ask, earlier: Exchange) -> list[Passage]:
        """The earlier question would find its own passage again, so the new words must be there."""
        text = ask.turn.text
        found = await self._search(ask, in_context(text, topic_of(earlier)), FOLLOW_UP_PASSAGES)
        words = keywords(text)
        in_heading = [each for each in found if share_found(words, each.place) > 1 / 2]
        return in_heading or [
            each
            for each in found
            if share_found(words, f"{each.title} {each.place} {each.text}") > 1 / 2
        ]

    async def _search(self, ask: Ask, query: str, limit: int = QUOTES) -> list[Passage]:
        findings = await self.searcher.search(query, ask.turn.scope, limit)
        return _near_best(findings.passages, FAIR_SCORE) if findings.answerable else []


def _near_best(passages: list[Passage], share: float) -> list[Passage]:
    return passages[:1] + [each for each in passages[1:] if each.score >= passages[0].score * share]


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
