"""What an embedder makes of a text, and the compact form in which a passage's views are kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from infra.text.terms import term_of

Vectors = NDArray[np.float32]

_HALF = "<f2"
# A vector's signs keep about this share of its cosine with any other vector.
_SIGN_FIDELITY = 0.8


@dataclass(frozen=True)
class Encoding:
    vector: Vectors
    """Of unit length."""
    words: list[str] = field(default_factory=list)
    """The folded word that each token is part of. Only a local model tells its tokens."""
    token_ids: list[int] = field(default_factory=list)
    token_vectors: Vectors = field(default_factory=lambda: np.zeros((0, 0), np.float32))


@dataclass(frozen=True)
class Views:
    """The vectors of a passage: of the whole, then of each window, if it has several."""

    vectors: bytes
    token_counts: list[int]
    """How many of the token signs belong to each view."""
    token_signs: bytes
    """One bit a dimension. Whole floats would take 32 times the space and rank no better."""

    @classmethod
    def of(cls, encodings: Sequence[Encoding]) -> Self:
        signs = [_signs(encoding) for encoding in encodings[1:] or encodings]
        # The windows hold every token of the whole.
        counts = [0] * (len(encodings) - len(signs)) + [len(rows) for rows in signs]
        vectors = np.array([encoding.vector for encoding in encodings], _HALF)
        return cls(vectors.tobytes(), counts, b"".join(row for rows in signs for row in rows))

    @property
    def dimensions(self) -> int:
        return len(self.vectors) // 2 // len(self.token_counts)

    def matrix(self) -> Vectors:
        halves = np.frombuffer(self.vectors, _HALF)
        return halves.reshape(len(self.token_counts), -1).astype(np.float32)

    def token_matches(self, tokens: Vectors) -> Vectors:
        """For each view, each given unit vector's cosine with the view's closest token."""
        matches = np.zeros((len(self.token_counts), len(tokens)), np.float32)
        if not self.token_signs or not len(tokens):
            return matches
        dimensions = tokens.shape[1]
        bits = np.unpackbits(np.frombuffer(self.token_signs, np.uint8)).reshape(-1, dimensions)
        counts = np.array(self.token_counts)
        starts = (counts.cumsum() - counts)[counts > 0]
        closest = np.maximum.reduceat(bits.astype(np.float32) @ tokens.T, starts)
        # With s = 2b - 1, the product with signs s follows from the one with bits b.
        matches[counts > 0] = (2 * closest - tokens.sum(axis=1)) / _SIGN_FIDELITY / dimensions**0.5
        return matches


def pooled(windows: Sequence[Encoding]) -> Encoding:
    """A whole text's vector from those of its windows, which spares reading it twice."""
    weights = np.array([len(window.token_ids) or 1 for window in windows], np.float32)
    return Encoding(unit(weights @ np.array([window.vector for window in windows])))


def _signs(encoding: Encoding) -> list[bytes]:
    """Of each different token that carries meaning."""
    sums: dict[int, Vectors] = {}
    for word, id, vector in zip(
        encoding.words, encoding.token_ids, encoding.token_vectors, strict=True
    ):
        if is_content(word):
            sums[id] = sums[id] + vector if id in sums else vector
    return [np.packbits(vector > 0).tobytes() for vector in sums.values()]


def is_content(word: str) -> bool:
    return word.isalnum() and term_of(word) is not None


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled
