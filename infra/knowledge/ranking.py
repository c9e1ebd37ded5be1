"""Order the candidates, and judge whether the best of them answer the question."""

from dataclasses import dataclass

from infra.knowledge.embedders import Vectors
from infra.knowledge.keywords import terms_of
from infra.knowledge.types import Findings, Passage


@dataclass(frozen=True)
class Candidate:
    passage: Passage
    vectors: Vectors
    """The whole passage, then its windows."""
    keyword_score: float


def rank(
    query: str, vector: Vectors, candidates: list[Candidate], readable: bool, limit: int
) -> Findings:
    best_match = max((c.keyword_score for c in candidates), default=0) or 1
    passages = []
    for candidate in candidates:
        similarities = candidate.vectors @ vector
        meaning = float(similarities[0] + similarities.max()) / 2
        match = candidate.keyword_score / best_match
        score = meaning + 0.1 * match if readable else match
        passages.append(candidate.passage.model_copy(update={"score": score}))
    passages.sort(key=lambda passage: -passage.score)
    if not passages:
        return Findings(passages=[], answerable=False)
    terms = set(terms_of(query))
    shared = terms & set(terms_of(f"{passages[0].title} {passages[0].place} {passages[0].text}"))
    answerable = passages[0].score > 0.48 if readable else len(shared) > 0.3 * len(terms)
    return Findings(passages=passages[:limit], answerable=answerable)
