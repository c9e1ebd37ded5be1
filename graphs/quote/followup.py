"""What a message asks, without a model: it is read alone and in context, and the better wins."""

import asyncio
from dataclasses import dataclass, field, replace

from graphs.quote.choosing import worth_quoting
from graphs.quote.excerpts import weighed
from graphs.state.evidence import Evidence
from graphs.state.memory import TOPIC_LENGTH, Exchange
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Findings, Passage, Scope, Searcher
from infra.text import looks_like_a_question, shorten
from infra.text.terms import keywords, words_of

# `python -m benchmarks.retrieval conversations mtrag` shows what a change to these does.
PASSAGES = 8
# The thread's own documents are those of so many quotes for the earlier question.
_OWN_QUOTES = 2
# What is added to a passage's search score, or taken from it.
_CLOSENESS_WEIGHT = 1.6
_SLIGHTNESS_BONUS = 0.5
_THREAD_BONUS = 0.2
_CONTEXT_COST = 0.3
_UNANSWERED_COST = 0.2
# How close a sentence must come to a question, to a remark, and to overrule the grader.
_CLOSE_ENOUGH = 0.2
_REMARK_BAR = 0.38
_VERY_CLOSE = 0.45

_POINTERS = frozenset(["it", "its", "that", "this", "they", "them", "their", "those", "these"])
_SPEAKERS = frozenset(["i", "me", "my", "we", "you", "your", "no", "not", "wrong"])
_SAME_AGAIN = ("and ", "same ", "what about ", "how about ")


@dataclass(frozen=True)
class Reading:
    question: str
    """The message as it stands alone."""
    findings: Findings
    message: str
    """What the quoted sentences must answer."""
    topic: str = ""
    """What the thread had already asked."""


@dataclass(frozen=True)
class _Candidate:
    passage: Passage
    closeness: float
    """Of its best sentence to the message itself."""
    merit: float
    in_context: bool


@dataclass(frozen=True)
class Interpreter:
    searcher: Searcher
    closeness: Closeness = field(default_factory=Closeness)

    async def read(self, text: str, earlier: Exchange | None, scope: Scope) -> Reading:
        if not earlier or len(text) > TOPIC_LENGTH:
            return Reading(text, await self._search(text, scope), text)
        if change := change_of_subject(text, topic_of(earlier)):
            return await self._of_new_subject(earlier, *change, scope)
        return await self._better_reading(text, earlier, scope)

    async def _better_reading(self, text: str, earlier: Exchange, scope: Scope) -> Reading:
        topic = earlier.question
        queries = (text, f"{topic} {text}", topic)
        alone, joined, before = await asyncio.gather(*(self._search(q, scope) for q in queries))
        own = {each.source for each in worth_quoting(before.passages, topic)[:_OWN_QUOTES]}
        found = [*joined.passages, *(each for each in alone.passages if each.source in own)]
        candidates = [await self._weigh(each, text, topic, own) for each in found]
        if alone.passages:
            first = await self._weigh(alone.passages[0], text, topic)
            lift = first.merit - first.passage.score - _UNANSWERED_COST * (not alone.answerable)
            candidates += [replace(first, passage=p, merit=p.score + lift) for p in alone.passages]
        if not candidates:
            return Reading(_guess(text, earlier), alone, text)
        best, *_ = ranked = sorted(candidates, key=lambda each: -each.merit)
        answerable, is_own = alone.answerable, best.passage.source in own
        is_found_alone = alone.answerable and best.passage.id == alone.passages[0].id
        # A short question that leads by itself to another document has changed the topic.
        follows = best.in_context and (is_own or not is_found_alone)
        if follows:
            is_very_close = is_own and best.closeness >= _VERY_CLOSE
            vouched = joined.answerable or is_found_alone or (before.answerable and is_very_close)
            # The earlier question finds its own passage again, so the message must be answered too.
            answerable = vouched and (best.closeness >= _CLOSE_ENOUGH or not keywords(text))
            if not (answerable or leans_back(text) or _is_remark(text)):
                # The thread has nothing for it, and it can stand alone.
                return Reading(text, alone, text)
        answerable = answerable and (best.closeness >= _REMARK_BAR or not _is_remark(text))
        findings = Findings(passages=_passages(ranked), answerable=answerable)
        if answerable and follows:
            return Reading(in_context(text, topic_of(earlier)), findings, text, topic)
        return Reading(text if answerable else _guess(text, earlier), findings, text)

    async def _weigh(
        self, passage: Passage, text: str, topic: str, own: set[str] | None = None
    ) -> _Candidate:
        """In context if given the thread's `own` documents, else alone."""
        pieces = await weighed(Evidence.from_passage(passage), text, self.closeness, topic)
        closeness = max((piece.closeness for piece in pieces), default=0)
        merit = passage.score + _CLOSENESS_WEIGHT * closeness
        if own is not None:
            # The fewer words a message has of its own, the more it leans on the thread.
            bonus = _SLIGHTNESS_BONUS + _THREAD_BONUS * (passage.source in own)
            slightness = 0 if _asks_about_a_name(text) else 1 / (len(keywords(text)) or 1)
            merit += bonus * slightness - _CONTEXT_COST
        return _Candidate(passage, closeness, merit, in_context=own is not None)

    async def _of_new_subject(self, earlier: Exchange, old: str, new: str, scope: Scope) -> Reading:
        """Ask the earlier question of the documents that name the new subject."""
        question = topic_of(earlier).replace(old, new)
        # The last quote brings other words for the topic: a column limit may be a line length.
        quote = " ".join(line[2:] for line in earlier.reply.splitlines() if line.startswith("> "))
        query = shorten(f"{question} {quote.replace(old, new)}", TOPIC_LENGTH)
        found = await self._search(query, scope)
        named = [p for p in found.passages if keywords(new) <= keywords(f"{p.title} {p.text}")]
        findings = Findings(passages=named, answerable=found.answerable and bool(named))
        return Reading(question, findings, question)

    async def _search(self, query: str, scope: Scope) -> Findings:
        return await self.searcher.search(query, scope, PASSAGES)


def _passages(ranked: list[_Candidate]) -> list[Passage]:
    """Each once, scored by its merit on the search's own scale."""
    lift = ranked[0].merit - ranked[0].passage.score
    passages: dict[str, Passage] = {}
    for each in ranked:
        scored = each.passage.model_copy(update={"score": each.merit - lift})
        passages.setdefault(scored.id, scored)
    return [*passages.values()]


def _is_remark(text: str) -> bool:
    """It asks nothing, and speaks of the conversation or of those in it."""
    return not looks_like_a_question(text) and bool(_SPEAKERS.union(_POINTERS) & {*words_of(text)})


def _asks_about_a_name(text: str) -> bool:
    """As "What is FMLA?" does, which is short but whole. "And FMLA?" is not."""
    goes_on = text.casefold().startswith(_SAME_AGAIN) or _POINTERS.intersection(words_of(text))
    return not goes_on and bool(keywords(text)) and keywords(text) == keywords(_names(text))


def _guess(text: str, earlier: Exchange) -> str:
    """The likelier reading, where the documents answer neither and so cannot tell."""
    return in_context(text, topic_of(earlier)) if leans_back(text) else text


def topic_of(earlier: Exchange) -> str:
    """The earlier question, less any follow-up joined to it: they must not pile up."""
    return earlier.question.removesuffix(f" {earlier.message}")


def leans_back(text: str) -> bool:
    """Whether a message is too slight to be understood alone."""
    most = 3 if _POINTERS.intersection(words_of(text)) else 1
    return len(keywords(text)) <= most and not _names(text)


def change_of_subject(text: str, topic: str) -> tuple[str, str] | None:
    """The two names, where "And for Python?" follows a question about Java."""
    old, new = _names(topic), _names(text)
    only_a_name = text.casefold().startswith(_SAME_AGAIN) and keywords(text) == keywords(new)
    return (old, new) if only_a_name and old and new and old in topic else None


def in_context(text: str, topic: str) -> str:
    change = change_of_subject(text, topic)
    return topic.replace(*change) if change else f"{topic} {text}"


def _names(text: str) -> str:
    """The capitalised words after the first."""
    words = (word.strip("?!.,") for word in text.split()[1:])
    return " ".join(word for word in words if word[:1].isupper() and keywords(word))
