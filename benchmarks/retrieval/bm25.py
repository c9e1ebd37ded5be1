"""Plain BM25 with Vouch's own stems and Korean syllable pairs."""

import bm25s
import numpy as np

from infra.knowledge.types import Findings, Passage, Scope
from infra.text.terms import terms_of


class Bm25:
    """It has no verdict, so it is given one: the share of the best possible score, past `bar`."""

    def __init__(self, passages: list[Passage]) -> None:
        self.bar = 0.0
        self._passages = passages
        self._index = bm25s.BM25(k1=1.2)
        self._index.index([terms_of(each.text) or [""] for each in passages], show_progress=False)

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        terms = set(terms_of(query))
        known = sorted(terms & self._index.vocab_dict.keys())
        if not known:
            return Findings(passages=[], answerable=False)
        scores = self._index.get_scores(known) / sum(map(self._weight, terms))
        passages = [
            self._passages[index].model_copy(update={"score": float(scores[index])})
            for index in np.argsort(-scores)[:limit]
        ]
        return Findings(passages=passages, answerable=passages[0].score > self.bar)

    async def fit_bar(self, questions: list[tuple[str, bool]]) -> None:
        """Take the bar that suits these very questions best, which flatters it."""
        found = [
            (await self.search(text, Scope(members=True), 1)).passages for text, _ in questions
        ]
        scores = np.array([passages[0].score if passages else 0 for passages in found])
        truth = np.array([answerable for _, answerable in questions])
        self.bar = max(
            scores, key=lambda bar: (scores[truth] > bar).mean() + (scores[~truth] <= bar).mean()
        )

    def _weight(self, term: str) -> float:
        column = self._index.vocab_dict.get(term)
        starts = self._index.scores["indptr"]
        count = 0 if column is None else starts[column + 1] - starts[column]
        return float(np.log(1 + (len(self._passages) - count + 0.5) / (count + 0.5)))
