"""The local verdict's formula, which each local model is calibrated for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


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

    def accepts(self, evidence: Signals, leeway: float = 0) -> bool:
        return bool(np.dot(self.weights, evidence) > self.bar - leeway)
