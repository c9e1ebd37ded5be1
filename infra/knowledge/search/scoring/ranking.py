"""Order the candidates that the two indexes found, and judge the best one."""

import datetime
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Vectors, Views
from infra.knowledge.embedding.grader import Signals
from infra.knowledge.indexing.passages import views_of
from infra.knowledge.search.scoring.grader import signals_of, topic_share
from infra.knowledge.search.scoring.query import Query
from infra.knowledge.types import Findings, Passage, is_saved_answer
from infra.text.terms import WORD_START, fold, words_of

# BM25 only breaks ties in English: given more say, it pulls up passages that share stray words.
_KEYWORD_WEIGHT = 0.1
_CODE_WEIGHT = 0.3
_SPAN = 100
# The searches of one turn compare the same passages.
_REMEMBERED_TEXTS = 500
_ENOUGH_TOPICS = 0.5
# For embedders that have no grader. Not calibrated against a live service.
_ENOUGH_SIMILARITY = 0.4
# In log odds. A passage that is shown as no more than the closest may fall short of the verdict.
_LEEWAY = 1
# A sentence that only numbers the copy, such as "Revision 7."
_STAMP = re.compile(r"(?:^|(?<=[.!?] ))(?:revision|version|rev\.?) \d[\d.]*$", re.MULTILINE)
_WORD_OR_SIGN = re.compile(r"\w+|[^\w\s*`#]")
_NOT_LETTERS = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Candidate:
    passage: Passage
    views: Views
    keyword_score: float


@dataclass(frozen=True)
class Match:
    passage: Passage
    score: float
    similarity: float
    """Of the question and the passage's closest view."""
    token_matches: Vectors
    """Each of the question's tokens against its closest in the passage."""

    def signals(self, query: Query) -> Signals | None:
        return signals_of(query, self.similarity, self.token_matches)


def findings_of(
    query: Query, candidates: Sequence[Candidate], embedder: Embedder, limit: int
) -> Findings:
    matches = rank(query, candidates, embedder)
    for has_precedence in (_is_document, lambda passage: passage.is_preferred):
        first = next((match for match in matches if has_precedence(match.passage)), None)
        if first and first is not matches[0] and answers(query, first, embedder):
            others = (match for match in matches if match is not first)
            matches = [first, *(replace(m, score=min(m.score, first.score)) for m in others)]
    passages = (match.passage.model_copy(update={"score": match.score}) for match in matches)
    answerable = bool(matches) and answers(query, matches[0], embedder)
    return Findings(
        passages=distinct(passages, limit),
        answerable=answerable,
        is_near=answerable or (bool(matches) and answers(query, matches[0], embedder, _LEEWAY)),
    )


def _is_document(passage: Passage) -> bool:
    """Chat and saved answers repeat a question's very words, and so would beat the policy."""
    return not (passage.is_chat or is_saved_answer(passage.source))


def rank(query: Query, candidates: Sequence[Candidate], embedder: Embedder) -> list[Match]:
    """Best first."""
    understood = query.language in embedder.languages
    directions = query.tokens.directions if understood else query.tokens.directions[:0]
    weights = (query.tokens.lengths * np.sqrt(query.tokens.rarities))[: len(directions)]
    weights /= weights.sum() or 1
    matches = []
    for candidate, wording in zip(candidates, _wording(query, candidates), strict=True):
        similarities = candidate.views.matrix() @ query.vector
        tokens = candidate.views.token_matches(directions)
        # The whole passage, and its best window: as one vector, and token by token.
        meaning = similarities[0] / 2 + (similarities / 2 + tokens @ weights).max()
        score = float(meaning * understood + wording)
        matches.append(Match(candidate.passage, score, float(similarities.max()), tokens.max(0)))
    return sorted(matches, key=lambda match: -match.score)


def _wording(query: Query, candidates: Sequence[Candidate]) -> list[float]:
    best = max((candidate.keyword_score for candidate in candidates), default=0) or 1
    keywords = [candidate.keyword_score / best for candidate in candidates]
    if query.language == "en":
        return [
            _KEYWORD_WEIGHT * score + _CODE_WEIGHT * _codes_in(query, candidate.passage)
            for score, candidate in zip(keywords, candidates, strict=True)
        ]
    spans = [_best_span(query, c.passage) if c.keyword_score else 0 for c in candidates]
    # Where no passage shares much wording, as when the documents are English, meaning decides.
    weight = max([*spans, _KEYWORD_WEIGHT])
    return [weight * (score + span) for score, span in zip(keywords, spans, strict=True)]


def _codes_in(query: Query, passage: Passage) -> float:
    text = fold(f"{passage.title} {passage.text}") if query.codes else ""
    # Looking for a code costs far less than splitting the text into words.
    if not any(code in text for code in query.codes):
        return 0
    present = query.codes.keys() & words_of(text)
    return sum(query.codes[code] ** 2 for code in present) / len(query.codes)


def _best_span(query: Query, passage: Passage) -> float:
    """The share of the question's terms that stand within a sentence or two of each other."""
    heading = _NOT_LETTERS.sub("", fold(passage.title + passage.place))
    text = _NOT_LETTERS.sub("", fold(passage.text))
    terms = {term: weight for term, weight in query.terms.items() if term[0] != WORD_START}
    present = [term for term in terms if term in text or term in heading]
    spans = (f"{heading} {text[i : i + _SPAN]}" for i in range(0, len(text) or 1, _SPAN // 2))
    found = max(sum(terms[term] for term in present if term in span) for span in spans)
    return found / (sum(terms.values()) or 1)


def answers(query: Query, best: Match, embedder: Embedder, leeway: float = 0) -> bool:
    if query.language == "ko" or embedder.grader is None:
        whole, *windows = views_of(best.passage.title, best.passage.place, best.passage.text)
        if any(topic_share(query, text) > _ENOUGH_TOPICS for text in windows or [whole]):
            return True
    if query.language not in embedder.languages:
        return False
    if embedder.grader is None:
        return best.similarity > _ENOUGH_SIMILARITY
    evidence = best.signals(query)
    return evidence is not None and embedder.grader.accepts(evidence, leeway)


def distinct(passages: Iterable[Passage], limit: int) -> list[Passage]:
    """The first passages, without those that say the same as an earlier one, word for word.

    Two versions of a policy may differ in one number, or in a "not". Of true copies, the newest
    takes the place of the first.
    """
    kept: dict[str, Passage] = {}
    for passage in passages:
        words = _bare_words(passage.text)
        if first := kept.get(words):
            if (passage.date or datetime.date.min) > (first.date or datetime.date.min):
                kept[words] = passage.model_copy(update={"score": first.score})
        elif len(kept) == limit:
            break
        else:
            kept[words] = passage
    return list(kept.values())


@lru_cache(_REMEMBERED_TEXTS)
def _bare_words(text: str) -> str:
    return " ".join(_WORD_OR_SIGN.findall(_STAMP.sub("", fold(text))))
