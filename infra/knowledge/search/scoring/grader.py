"""Whether a passage answers a question, judged without a language model."""

import math

import numpy as np

from infra.knowledge.embedding.encoding import Vectors, is_content
from infra.knowledge.embedding.grader import Signals
from infra.knowledge.search.scoring.query import Query
from infra.text.terms import terms_of

# Where the calibration ends. A long question must not pass by its length alone, nor a lone word
# fail by it.
_SHORT_QUESTION, _LONG_QUESTION = 3, 16
_LARGE_CORPUS = 500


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
        log_tokens=math.log(np.clip(len(words), _SHORT_QUESTION, _LONG_QUESTION)),
        log_passages=math.log(min(query.passages, _LARGE_CORPUS)),
    )


def topic_share(query: Query, text: str) -> float:
    """How much of what the question names stands in the text, rare words counting most."""
    present = query.topics.keys() & terms_of(text)
    return sum(query.topics[term] for term in present) / (sum(query.topics.values()) or 1)
