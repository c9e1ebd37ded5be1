"""Seeded documents of any size, and an embedder whose vectors follow their words.

Words are drawn by Zipf's law, a third of them from the file's topic, so vectors form clusters and
common words have long lists, as in real text.
"""

import base64
import itertools
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from aiohttp import web

from benchmarks.harness.model import Model
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.embedding.encoding import Encoding, Vectors, unit
from infra.readers.document import Document, Section

DIMENSIONS = 384
SECTIONS_PER_FILE = 50
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
_WORDS = ["".join(parts) for parts in itertools.product(*[_SYLLABLES] * 3)][::3]
_RANKS = {word: rank for rank, word in enumerate(_WORDS)}
# The commonest thirty words of a language are stop words, which search never sees.
_ZIPF = np.cumsum(1 / np.arange(30, 30 + len(_WORDS)))
_TOPICS, _TOPIC_WORDS, _SENTENCE = 2_000, 150, 12


def words_of(number: int) -> list[str]:
    """Those of one section: 36 to 84."""
    dice = np.random.default_rng(number)
    count = _SENTENCE * dice.integers(3, 8)
    ranks = np.searchsorted(_ZIPF, dice.random(count) * _ZIPF[-1])
    topic = number // SECTIONS_PER_FILE % _TOPICS
    own = (topic * 7_919 + dice.integers(_TOPIC_WORDS, size=count) * 389) % len(_WORDS)
    return [_WORDS[rank] for rank in np.where(dice.random(count) < 1 / 3, own, ranks)]


def section(number: int) -> str:
    words = words_of(number)
    sentences = (" ".join(words[i : i + _SENTENCE]) for i in range(0, len(words), _SENTENCE))
    return f"## Rule {number}\n\n{' '.join(f'{each.capitalize()}.' for each in sentences)}\n\n"


def question(number: int) -> str:
    return " ".join(words_of(number)[:8])


def write(folder: Path, first: int, end: int, every: int = 1) -> None:
    """Those sections, or every so many files of them. A file that is there is left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    for start in range(first, end, SECTIONS_PER_FILE * every):
        if not (file := folder / f"part-{start}.md").exists():
            file.write_text("".join(map(section, range(start, start + SECTIONS_PER_FILE))))


async def read(reader: object, name: str, data: bytes) -> Document:
    """What the Markdown reader makes of these files, for less."""
    blocks = data.decode().split("\n\n")
    pairs = zip(blocks[::2], blocks[1::2], strict=False)
    return Document(Path(name).stem, [Section((head[3:],), text) for head, text in pairs])


@cache
def _word_vectors() -> Vectors:
    vectors = np.random.default_rng(0).standard_normal((len(_WORDS), DIMENSIONS), np.float32)
    weighed: Vectors = vectors * np.log(np.arange(2, 2 + len(_WORDS), dtype=np.float32))[:, None]
    return weighed


def vector_of(text: str) -> Vectors:
    ranks = [_RANKS.get(word, 0) for word in text.lower().replace(".", "").split()]
    return unit(_word_vectors()[ranks].sum(axis=0))


class DirectEmbedder(Embedder):
    """The server's vectors without the requests, to build large indexes quickly."""

    name = "scripted at 127.0.0.1"
    languages = ("en", "ko")

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        return [Encoding(vector_of(text)) for text in texts]


class EmbeddingModel(Model):
    async def _embed(self, request: web.Request) -> web.Response:
        vectors = map(vector_of, (await request.json())["input"])
        data = [
            {"index": index, "embedding": base64.b64encode(vector.tobytes()).decode()}
            for index, vector in enumerate(vectors)
        ]
        return web.json_response({"data": data, "model": "scripted"})
