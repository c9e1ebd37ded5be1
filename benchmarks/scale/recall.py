"""Chroma's nearest passages, against a comparison with every vector."""

from collections.abc import Sequence
from statistics import mean

import numpy as np

from infra.knowledge.indexing.derived import collections
from infra.knowledge.indexing.stored_vectors import whole_vectors
from infra.knowledge.knowledge import Knowledge

_NEAREST = 30
_AT_ONCE = 5_000


async def chroma_recall(knowledge: Knowledge, questions: Sequence[str]) -> str:
    """Which share of the best 1, 10 and 30 is among the 30 that a search asks Chroma for."""
    db, embedder = knowledge.db, knowledge.embedder.name
    queries = await knowledge.embed(questions)
    digests = await db.values("SELECT digest FROM knowledge_log WHERE present")
    best: list[list[tuple[float, str]]] = [[] for _ in questions]
    for start in range(0, len(digests), _AT_ONCE):
        vectors = await whole_vectors(db, embedder, digests[start : start + _AT_ONCE])
        names = [*vectors]
        for kept, scores in zip(best, queries @ np.array([*vectors.values()]).T, strict=True):
            new = [(float(scores[row]), names[row]) for row in np.argsort(-scores)[:_NEAREST]]
            kept[:] = sorted(kept + new, reverse=True)[:_NEAREST]

    chroma, [serving, *_] = (
        (await knowledge.index()).vectors.index,
        await collections.of(db, embedder),
    )
    found = [{hit[1] for hit in await chroma.closest(serving.label, q, _NEAREST)} for q in queries]

    def share(depth: int) -> float:
        pairs = zip(best, found, strict=True)
        return mean(digest in nearest for exact, nearest in pairs for _, digest in exact[:depth])

    return ", ".join(f"{share(depth):.3f} of the best {depth}" for depth in (1, 10, _NEAREST))
