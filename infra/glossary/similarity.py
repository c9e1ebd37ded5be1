"""The second stage: how close a word is to each entry, by spelling and by a local embedder."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import structlog
from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import OSA

from infra.errors import VouchError
from infra.glossary.lexicon import Form, Lexicon
from infra.glossary.spelling import key_of, letters_of, numbers_in
from infra.glossary.types import Candidate
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Vectors
from infra.text import language_of

log = structlog.get_logger()

CONFIDENT = 0.8
# Two entries that are about as close leave the choice to a later stage.
_LEAD = 0.05
_MEANING_WEIGHT = 0.7
# Opposites and neighbouring numbers look alike to both measures.
_CONTRARY_CEILING = 0.6
_NEGATION = re.compile(r"(?i)\b(?:un(?!i|der)|non|not?\b|without\b|[무비미][가-힣])")
_CANDIDATES = 5
_RETRY_SECONDS = 300
_WHOLE_GLOSSARY = 300
_SHORTLIST = 50
_VECTORS_KEPT = 10_000


def is_settled(candidates: Sequence[Candidate]) -> bool:
    best, runner_up, *_ = *(candidate.confidence for candidate in candidates), 0.0, 0.0
    return best >= CONFIDENT and best - runner_up >= _LEAD


class Similarity:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}
        self._looking_up = asyncio.Lock()
        self._retry_at = 0.0

    async def closest(self, word: str, lexicon: Lexicon) -> list[Candidate]:
        """Best first, one for each entry."""
        # Lookups take turns, so that together they use one core. Questions do not wait here.
        async with self._looking_up:
            slips = await asyncio.to_thread(lexicon.slips, word)
            if slips and not await asyncio.to_thread(self.may_be_slip, word):
                slips = []
            forms = await asyncio.to_thread(_shortlist, word, lexicon.forms)
            return await self.closest_of(word, forms, slips)

    async def closest_of(
        self, word: str, forms: Sequence[Form], slips: Sequence[Form] = ()
    ) -> list[Candidate]:
        meanings = await self._meanings(word, forms)
        return await asyncio.to_thread(_ranked, word, forms, slips, meanings)

    def may_be_slip(self, text: str) -> bool:
        """Contact is one letter from contract, but it is a word of its own. This blocks."""
        if self._can_read(text):
            with self._spelling_alone_on_failure():
                return not all(map(self._embedder.is_word, re.findall(r"\w+", text)))
        return True

    async def _meanings(self, word: str, forms: Sequence[Form]) -> dict[str, float]:
        """The cosine to each form that the embedder can read."""
        if self._can_read(word):
            with self._spelling_alone_on_failure():
                texts = [form.text for form in forms if self._can_read(form.text)]
                if texts:
                    *vectors, wanted = await self._vectors_of([*texts, word])
                    return dict(zip(texts, (np.array(vectors) @ wanted).tolist(), strict=True))
        return {}

    async def _vectors_of(self, texts: Sequence[str]) -> list[Vectors]:
        known = {text: self._vectors[text] for text in texts if text in self._vectors}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            encodings = await self._embedder.encode(new)
            known |= {text: each.vector for text, each in zip(new, encodings, strict=True)}
            if len(self._vectors) > _VECTORS_KEPT:
                self._vectors.clear()
            self._vectors |= known
        return [known[text] for text in texts]

    def _can_read(self, text: str) -> bool:
        return time.monotonic() >= self._retry_at and language_of(text) in self._embedder.languages

    @contextmanager
    def _spelling_alone_on_failure(self) -> Iterator[None]:
        try:
            yield
        except VouchError:
            log.warning("glossary_embedder_unavailable", embedder=self._embedder.name)
            self._retry_at = time.monotonic() + _RETRY_SECONDS


def _shortlist(word: str, forms: Sequence[Form]) -> Sequence[Form]:
    """The forms that are worth embedding: of a large glossary, those spelt most like the word.

    Meaning alone scores less than CONFIDENT, so a form that settles a word is spelt like it.
    """
    if len(forms) <= _WHOLE_GLOSSARY:
        return forms
    texts = [form.text for form in forms]
    chosen: set[int] = set()
    for scorer in (fuzz.token_sort_ratio, fuzz.token_set_ratio):
        # Unlike `extract`, this lets other threads run.
        [scores] = process.cdist([word], texts, scorer=scorer, processor=utils.default_process)
        chosen.update(np.argsort(-scores, kind="stable")[:_SHORTLIST].tolist())
    return [forms[index] for index in sorted(chosen)]


def _ranked(
    word: str, forms: Sequence[Form], slips: Sequence[Form], meanings: dict[str, float]
) -> list[Candidate]:
    scored = [(_likeness(word, form, meanings.get(form.text)), form) for form in forms]
    scored += [(_slip_confidence(word, form), form) for form in slips]
    best: dict[str, Candidate] = {}
    for confidence, form in sorted(scored, key=lambda pair: -pair[0]):
        if len(best) < _CANDIDATES and form.entry.term not in best:
            best[form.entry.term] = Candidate(
                term=form.entry.term, meaning=form.entry.meaning, confidence=round(confidence, 2)
            )
    return list(best.values())


def _slip_confidence(word: str, form: Form) -> float:
    return OSA.normalized_similarity(letters_of(key_of(word)), letters_of(key_of(form.text)))


def _likeness(word: str, form: Form, meaning: float | None) -> float:
    spelling = fuzz.token_sort_ratio(word, form.text, processor=utils.default_process) / 100
    if meaning is None:
        # Shared letters alone can suggest a candidate, but never settle on one.
        return _CONTRARY_CEILING * spelling
    likeness = _MEANING_WEIGHT * max(meaning, 0) + (1 - _MEANING_WEIGHT) * spelling
    is_contrary = numbers_in(word) != numbers_in(form.text) or (
        bool(_NEGATION.search(word)) != bool(_NEGATION.search(form.text))
    )
    return min(likeness, _CONTRARY_CEILING if is_contrary else 0.99)
