"""Whether a passage answers a question, judged without a language model."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infra.knowledge.embedding.encoding import Vectors, is_content
from infra.knowledge.search.query import Query
from infra.text.terms import terms_of

# Where the calibration ends. A long question must not pass by its length alone.
_LONG_QUESTION = 16
_LARGE_CORPUS = 500


class Signals(NamedTuple):
    coverage: float
    """How well the passage matches the question's tokens, the weightiest counting most."""
    weakest_word: float
    """A question near the topic gives itself away by one word that the passage lacks."""
    similarity: float
    log_tokens: float
    """The same coverage means more when there was more to cover."""
    log_passages: float
    """It means less when there were more passages to choose from."""


@dataclass(frozen=True)
class Grader:
    """A logistic regression."""

    weights: Signals
    bar: float

    def accepts(self, evidence: Signals) -> bool:
        return bool(np.dot(self.weights, evidence) > self.bar)


def signals_of(query: Query, similarity: float, matches: Vectors) -> Signals | None:
    """From each token's best match in the passage. None if the question names nothing."""
    tokens = query.tokens
    content = np.array([is_content(word) for word in tokens.words], bool)
    if not content.any():
        return None
    words = np.array(tokens.words)
    return Signals(
        coverage=float(np.average(matches, weights=tokens.lengths**4 * tokens.rarities * content)),
        weakest_word=min(float(matches[words == word].mean()) for word in set(words[content])),
        similarity=similarity,
        log_tokens=math.log(min(len(words), _LONG_QUESTION)),
        log_passages=math.log(min(query.passages, _LARGE_CORPUS)),
    )


def topic_share(query: Query, text: str) -> float:
    """How much of what the question names stands in the text, rare words counting most."""
    present = query.topics.keys() & terms_of(text)
    return sum(query.topics[term] for term in present) / (sum(query.topics.values()) or 1)
