"""What a message asks, without a model: it goes on from the last question, or it stands alone.

`python -m benchmarks.retrieval conversations mtrag` shows what a change to the numbers does.
"""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

from graphs.quote.choosing import near_best
from graphs.quote.excerpts import CLOSE_ENOUGH, closeness_of
from graphs.state.evidence import Evidence
from graphs.state.memory import TOPIC_LENGTH, Exchange, Memory
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Findings, Passage, Scope, Searcher
from infra.text import looks_like_a_question, shorten
from infra.text.terms import keywords

PASSAGES = 8
_WEIGHED = 5
# A passage's merit is its search score, and how close its best sentence comes to the message.
_CLOSENESS_WEIGHT = 1.6
# The fewer words a message has of its own, the more it leans on the thread.
_SLIGHTNESS_BONUS, _CONTEXT_COST = 0.6, 0.3
# How close that sentence must come to a question of several words, and to a remark.
_FULL_BAR, _REMARK_BAR, _LONE_REMARK_BAR = 0.3, 0.38, 0.6
_SAME_AGAIN = re.compile(r"(?:and|same|(?:what|how) about)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    question: str
    """The message as it stands alone."""
    findings: Findings
    topic: str = ""
    """What the thread had already asked, if the message goes on from it."""


def last_answered(memory: Memory) -> Exchange | None:
    return next((each for each in reversed(memory.exchanges) if each.kind == "answer"), None)


def topic_of(earlier: Exchange) -> str:
    """Its question, less any follow-up that was joined to it: they must not pile up."""
    return earlier.question.removesuffix(f" {earlier.message}")


@dataclass(frozen=True)
class Interpreter:
    searcher: Searcher
    closeness: Closeness
    scope: Scope
    besides: Sequence[Passage] = ()
    """What the thread holds."""

    async def read(self, text: str, earlier: Exchange | None) -> Reading:
        if not earlier or len(text) > TOPIC_LENGTH:
            return Reading(text, await self._search(text))
        topic = topic_of(earlier)
        old, new = _names(topic), _names(text)
        if old and old in topic and _SAME_AGAIN.match(text) and keywords(text) == keywords(new):
            return await self._of_new_subject(topic, earlier.reply, old, new)
        return await self._better_reading(text, earlier.question, topic)

    async def _better_reading(self, text: str, asked_before: str, topic: str) -> Reading:
        queries = (text, f"{asked_before} {text}", asked_before)
        alone, joined, before = await asyncio.gather(*map(self._search, queries))
        quoted = near_best(before.passages)[:2] * before.is_near
        own = {each.source for each in (*quoted, *self.besides)}
        words = len(keywords(text))
        is_remark = words <= 2 and not looks_like_a_question(text)
        bar = _REMARK_BAR if is_remark else _FULL_BAR if words > 1 else CLOSE_ENOUGH
        # "What is FMLA?" is short, and yet it has a subject of its own.
        is_name = bool(words) and keywords(text) == keywords(_names(text))
        bonus = (0 if is_name else _SLIGHTNESS_BONUS / max(words, 1)) - _CONTEXT_COST
        # The earlier question finds its own passage again, so the message must be answered too.
        ours: dict[str, Passage] = {}
        for each in (*joined.passages[:_WEIGHED], *alone.passages[:2]):
            is_vouched = each.source in own or (joined.answerable and each in joined.passages)
            if is_vouched and each.text != asked_before and each.id not in ours:
                close, weighed = await self._weigh(each, text, topic, bonus)
                if close >= (bar if each.source in own else max(bar, _FULL_BAR)):
                    ours[each.id] = weighed
        ranked = sorted(ours.values(), key=lambda each: -each.score)
        if alone.is_near:
            close, first = await self._weigh(alone.passages[0], text, topic, 0)
            if is_remark and close < _LONE_REMARK_BAR:
                alone = alone.model_copy(update={"is_near": False})
            elif ranked and first.score > ranked[0].score:
                ranked = []
        if not ranked:
            return Reading(text, alone)
        rest = [each for each in joined.passages if each.id not in ours]
        findings = joined.model_copy(update={"passages": [*ranked, *rest], "is_near": True})
        # What the thread itself holds needs no earlier question to be found.
        is_held = any(each.id == ranked[0].id for each in self.besides)
        return Reading(text if is_held else f"{topic} {text}", findings, topic)

    async def _of_new_subject(self, topic: str, reply: str, old: str, new: str) -> Reading:
        """After one on Java, "And for Python?" asks the same of the documents that name Python."""
        question = topic.replace(old, new)
        # The last quote brings other words for the topic: a column limit may be a line length.
        quote = " ".join(line[2:] for line in reply.splitlines() if line.startswith("> "))
        found = await self._search(shorten(f"{question} {quote.replace(old, new)}", TOPIC_LENGTH))
        named = [p for p in found.passages if keywords(new) <= keywords(f"{p.title} {p.text}")]
        update = {"passages": named, "is_near": found.is_near and bool(named)}
        return Reading(question, found.model_copy(update=update))

    async def _search(self, query: str) -> Findings:
        return await self.searcher.search(query, self.scope, PASSAGES, self.besides)

    async def _weigh(
        self, passage: Passage, text: str, topic: str, bonus: float
    ) -> tuple[float, Passage]:
        """Its closeness, and the passage with its merit for a score."""
        close = await closeness_of(Evidence.from_passage(passage), text, self.closeness, topic)
        merit = passage.score + _CLOSENESS_WEIGHT * close + bonus
        return close, passage.model_copy(update={"score": merit})


def _names(text: str) -> str:
    """The capitalised words after the first."""
    words = (word.strip("?!.,") for word in text.split()[1:])
    return " ".join(word for word in words if word[:1].isupper() and keywords(word))
