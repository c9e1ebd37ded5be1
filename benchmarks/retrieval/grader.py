"""Fit a local embedder's grader: python -m benchmarks.retrieval.grader [--embeddings NAME]

It never sees the held-out questions. Copy the line that it prints to
infra/knowledge/embedding/embedders.py.
"""

import argparse
import asyncio
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.retrieval.sets import OWN_QUESTIONS, XQUAD, Suite, casual, squad
from infra.knowledge.embedding.embedders import LOCAL_MODELS, Embedder, LocalEmbedder
from infra.knowledge.embedding.encoding import Views
from infra.knowledge.embedding.grader import Signals
from infra.knowledge.indexing.passages import passages_of, views_of, whole_view
from infra.knowledge.search.scoring.keywords import Keywords, respell
from infra.knowledge.search.scoring.query import Query
from infra.knowledge.search.scoring.ranking import Candidate, rank
from infra.knowledge.types import Passage
from infra.readers import read
from infra.readers.document import Unreadable
from infra.text.terms import terms_of, words_of

Example = tuple[Signals, bool]

_SHORTLIST = 20
_PENALTY = 3


async def candidates_in(folder: Path, embedder: Embedder) -> list[Candidate]:
    candidates = []
    for file in sorted(folder.rglob("*.*")):  # noqa: ASYNC240
        with suppress(Unreadable):
            document = read(file.name, file.read_bytes())
            for draft in passages_of(document, None):
                texts = views_of(document.title, draft.place, draft.text)
                passage = Passage(
                    id=draft.digest,
                    source=str(file.relative_to(folder)),
                    title=document.title,
                    place=draft.place,
                    link=None,
                    text=draft.text,
                    score=0,
                )
                candidates.append(Candidate(passage, Views.of(await embedder.encode(texts)), 0))
    return candidates


async def examples_of(suite: Suite, embedder: Embedder) -> list[Example]:
    """Each question against all passages, against a few near its topic, and against a few others.

    Small corpora keep the grader honest for a team that has only just begun.
    """
    pool = await candidates_in(suite.folder, embedder)
    passages = [candidate.passage for candidate in pool]
    texts = [whole_view(p.title, p.place, p.text) for p in passages]
    keywords = Keywords(texts)
    terms, words = (Counter(split("\n".join(texts))) for split in (terms_of, words_of))
    matrices = [candidate.views.matrix() for candidate in pool]
    chance = random.Random(0)
    examples = []
    for question in suite.questions:
        text = respell(question.question, terms.__getitem__, words.__getitem__, embedder.is_word)
        (encoding,) = await embedder.encode([text])
        closest = np.argsort([-(matrix @ encoding.vector).max() for matrix in matrices])
        right = [i for i, p in enumerate(passages) if p.source == question.source]
        answer = [i for i in right if question.is_answered_by(passages[i])][:1]
        centre = answer[0] if answer else chance.choice(closest[:6])
        reach = chance.choice([1, 3, 8, 20])
        others = chance.sample(sorted(set(range(len(pool))) - set(right)), chance.randint(1, 8))
        whole = (range(len(pool)), question.answerable)
        for shown, answerable in [
            whole,
            whole,
            (range(centre - reach, centre + reach), question.answerable),
            (others + answer, bool(answer)),
        ]:
            visible = np.isin(range(len(pool)), shown)
            scores = keywords.scores(text, visible)
            shortlist = closest[visible[closest]][:_SHORTLIST]
            query = Query.of(text, encoding, keywords, visible)
            found = [replace(pool[i], keyword_score=scores[i]) for i in shortlist]
            if evidence := rank(query, found, embedder)[0].signals(query):
                examples.append((evidence, answerable))
    return examples


def fit(examples: list[Example]) -> tuple[np.ndarray, float]:
    """Logistic regression by Newton's method, with both verdicts weighing the same."""
    features = np.array([evidence for evidence, _ in examples])
    truth = np.array([answerable for _, answerable in examples])
    share = np.where(truth, 0.5 / truth.mean(), 0.5 / (~truth).mean())
    mean, spread = features.mean(axis=0), features.std(axis=0)
    rows = np.c_[(features - mean) / spread, np.ones(len(features))]
    weights = np.zeros(rows.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-rows @ weights))
        slope = rows.T @ (share * (chance - truth)) + _PENALTY * weights
        curvature = rows.T * (share * chance * (1 - chance)) @ rows
        weights -= np.linalg.solve(curvature + _PENALTY * np.eye(len(weights)), slope)
    plain = weights[:-1] / spread
    return plain, float(plain @ mean - weights[-1])


async def main(data: Path, embeddings: str) -> None:
    threadpool_limits(1, "blas")
    embedder = LocalEmbedder(LOCAL_MODELS[embeddings])
    with TemporaryDirectory() as scratch:
        suites = [
            *casual(data, data / "questions/dev.jsonl", OWN_QUESTIONS / "questions_tuning.jsonl"),
            squad(data / XQUAD, Path(scratch, "xquad"), sample=60),
        ]
        weights, bar = fit([e for suite in suites for e in await examples_of(suite, embedder)])
    print(f"Grader(Signals({', '.join(f'{w:.2f}' for w in weights)}), bar={bar:.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--embeddings", choices=LOCAL_MODELS, default="local")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.data, arguments.embeddings))
