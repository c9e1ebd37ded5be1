"""An optional second opinion: a cross-encoder reads the question with each of the best passages."""

from collections.abc import Sequence

from infra.knowledge.embedding.models.download import ModelUnavailable
from infra.knowledge.embedding.models.transformer import Transformer
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.types import Passage
from infra.text import language_of

CANDIDATES = 12

_MAX_TOKENS = 512
_COMMON_KOREAN_WORD = "회사"
# Its logits span about twenty, and first-stage scores about one. Alone it ranked worse than both.
_WEIGHT = 0.01


class Reranker:
    def __init__(self, name: str) -> None:
        self._model = Transformer(name, _MAX_TOKENS)

    def rerank(self, question: str, passages: Sequence[Passage]) -> list[Passage]:
        """This blocks."""
        if language_of(question) == "ko" and not self._model.knows(_COMMON_KOREAN_WORD):
            return list(passages)
        rescored = [
            passage.model_copy(update={"score": passage.score + self._opinion(question, passage)})
            for passage in passages
        ]
        if rescored and not (first := rescored[0]).is_chat:
            # Chat that the first stage put behind a document stays there.
            rescored = [
                each.model_copy(update={"score": min(each.score, first.score)})
                if each.is_chat
                else each
                for each in rescored
            ]
        return sorted(rescored, key=lambda passage: -passage.score)

    def _opinion(self, question: str, passage: Passage) -> float:
        text = whole_view(passage.title, passage.place, passage.text)
        logits = self._model.run(self._model.tokenize((question, text)))
        if logits.ndim != 1:
            raise ModelUnavailable(
                f"{self._model.name} is no cross-encoder. Set VOUCH_RERANKER to one, such as "
                "cross-encoder/ms-marco-MiniLM-L6-v2."
            )
        return _WEIGHT * float(logits[-1])
