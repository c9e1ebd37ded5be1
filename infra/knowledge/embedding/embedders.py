"""Texts to unit vectors, on this machine or through OpenAI's API."""

import asyncio
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import numpy as np

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.encoding import Encoding, unit
from infra.knowledge.embedding.grader import Grader, Signals
from infra.knowledge.embedding.models.download import model_folder
from infra.knowledge.embedding.models.transformer import Transformer
from infra.postgres.database import Queries
from infra.telemetry.metrics import FAILURES
from infra.text import Language
from infra.text.catalogue import mark

if TYPE_CHECKING:
    from langchain_openai import OpenAIEmbeddings

_THREADS = min(os.cpu_count() or 1, 4)
_MAX_TOKENS = 384
# A token is at least a byte, so these keep within 8,192 tokens a text and 300,000 a request.
_OPENAI_TEXT_BYTES = 8_000
_OPENAI_BATCH = 36
# The client waits between them as long as the provider asks, so a sync keeps to its rate limit.
_BULK_RETRIES = 8


class EmbedderUnavailable(VouchError):
    """The embedding server failed."""


class Embedder(ABC):
    name: str
    """Vectors are compared only with others of the same name."""
    languages: tuple[Language, ...]
    grader: Grader | None = None
    """Calibrated for this model, if it tells its tokens."""
    pools_windows = False
    """Whether a passage's vector may be the mean of its windows' vectors."""

    @abstractmethod
    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        """For texts that somebody waits for."""

    async def encode_bulk(self, texts: Sequence[str]) -> list[Encoding]:
        """For indexing. A call to `encode` never queues behind this."""
        return await self.encode(texts)

    def is_word(self, word: str) -> bool:
        """False if it may be a slip that would mislead the model. This blocks."""
        return True


@dataclass(frozen=True)
class LocalModel:
    name: str
    languages: tuple[Language, ...]
    grader: Grader


# `python -m benchmarks.retrieval.grader` fits the graders.
LOCAL_MODELS = {
    "local": LocalModel(
        "sentence-transformers/all-MiniLM-L6-v2",
        ("en",),
        Grader(Signals(8.06, 4.64, 4.22, 2.65, -0.20), bar=12.35),
    ),
    "multilingual": LocalModel(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        ("en", "ko"),
        Grader(Signals(8.32, 1.77, 3.42, 2.36, -0.13), bar=11.32),
    ),
}


def _lower_priority() -> None:
    """Linux alone gives each thread a priority of its own."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)


class LocalEmbedder(Embedder):
    pools_windows = True

    def __init__(self, model: LocalModel) -> None:
        self.name = model.name
        self.languages = model.languages
        self.grader = model.grader
        self._transformer = Transformer(model.name, _MAX_TOKENS)
        self._bulk_threads = ThreadPoolExecutor(_THREADS, "embed", _lower_priority)

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        return await asyncio.to_thread(lambda: [self._encode(text) for text in texts])

    async def encode_bulk(self, texts: Sequence[str]) -> list[Encoding]:
        await asyncio.to_thread(self._transformer.load)
        loop = asyncio.get_running_loop()
        jobs = (loop.run_in_executor(self._bulk_threads, self._encode, text) for text in texts)
        return await asyncio.gather(*jobs)

    def is_word(self, word: str) -> bool:
        return self._transformer.knows(word)

    def _encode(self, text: str) -> Encoding:
        tokens = self._transformer.tokenize(text)
        vectors = self._transformer.run(tokens)
        # The first and last tokens only mark the ends.
        words, ids = self._transformer.words(tokens)[1:-1], tokens.ids[1:-1]
        return Encoding(unit(vectors.mean(axis=0)), words, ids, vectors[1:-1])


class OpenAIEmbedder(Embedder):
    languages = ("en", "ko")

    def __init__(self, model: str, settings: Settings) -> None:
        server = urlsplit(settings.openai_base_url or "").hostname
        self.name = f"{model} at {server}" if server else model
        self._model = model
        self._settings = settings
        self._clients: dict[int, OpenAIEmbeddings] = {}
        self._bulk_requests = asyncio.Semaphore(settings.embedding_requests)

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        return await self._encode(texts, retries=2)

    async def encode_bulk(self, texts: Sequence[str]) -> list[Encoding]:
        async def request(start: int) -> list[Encoding]:
            async with self._bulk_requests:
                return await self._encode(texts[start : start + _OPENAI_BATCH], _BULK_RETRIES)

        requests = [asyncio.create_task(request(i)) for i in range(0, len(texts), _OPENAI_BATCH)]
        try:
            return [encoding for part in await asyncio.gather(*requests) for encoding in part]
        finally:
            for each in requests:
                each.cancel()

    async def _encode(self, texts: Sequence[str], retries: int) -> list[Encoding]:
        if retries not in self._clients:
            self._clients[retries] = await asyncio.to_thread(self._connect, retries)
        import openai

        fitting = [
            text.encode()[:_OPENAI_TEXT_BYTES].decode(errors="ignore") or " " for text in texts
        ]
        try:
            vectors = np.array(await self._clients[retries].aembed_documents(fitting), np.float32)
        except (openai.OpenAIError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._failure(type(error).__name__) from error
        if len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise self._failure(mark("its reply lacks some vectors"))
        return [Encoding(unit(vector)) for vector in vectors]

    def _connect(self, retries: int) -> "OpenAIEmbeddings":
        from langchain_openai import OpenAIEmbeddings
        from pydantic import SecretStr

        from infra.llm.client import OPENAI_URL

        return OpenAIEmbeddings(
            model=self._model,
            openai_api_key=self._settings.openai_api_key or SecretStr("unused"),
            openai_api_base=self._settings.openai_base_url or OPENAI_URL,
            request_timeout=self._settings.model_timeout,
            max_retries=retries,
            chunk_size=_OPENAI_BATCH,
            # The check would download tiktoken's vocabulary and send tokens instead of text.
            check_embedding_ctx_length=False,
        )

    def _failure(self, reason: str) -> EmbedderUnavailable:
        FAILURES.labels("embeddings").inc()
        return EmbedderUnavailable(
            "The embedding model {model} failed ({cause}). Check OPENAI_API_KEY, "
            "OPENAI_BASE_URL and VOUCH_EMBEDDINGS, or set VOUCH_EMBEDDINGS=local.",
            model=self.name,
            cause=reason,
        )


def _choice(settings: Settings) -> str:
    """A key alone sends no passage anywhere."""
    return settings.embeddings or "local"


async def with_stored_embedder(settings: Settings, db: Queries) -> Settings:
    """Unless told otherwise, an index that holds vectors from the same server goes on with it."""
    if settings.embeddings or not settings.has_model:
        return settings
    name = await db.value(
        """SELECT embedder FROM knowledge_index i
           WHERE EXISTS (SELECT FROM knowledge_vectors WHERE embedder = i.embedder)"""
    )
    if not name or any(name == model.name for model in LOCAL_MODELS.values()):
        return settings
    model = name.partition(" at ")[0]
    is_same_server = OpenAIEmbedder(model, settings).name == name
    return settings.model_copy(update={"embeddings": model}) if is_same_server else settings


def create_embedder(settings: Settings) -> Embedder:
    choice = _choice(settings)
    if model := LOCAL_MODELS.get(choice.lower()):
        return LocalEmbedder(model)
    if not settings.has_model:
        raise VouchError(
            "VOUCH_EMBEDDINGS={choice} needs OPENAI_API_KEY or OPENAI_BASE_URL. "
            "Set one, or choose {names}.",
            choice=choice,
            names=" or ".join(LOCAL_MODELS),
        )
    return OpenAIEmbedder(choice, settings)


@cache
def local_embedder_named(name: str | None) -> Embedder | None:
    return next((LocalEmbedder(m) for m in LOCAL_MODELS.values() if m.name == name), None)


def download_models(settings: Settings) -> None:
    """Fetch the local models that these settings use, so that they work offline. This blocks."""
    if model := LOCAL_MODELS.get(_choice(settings).lower()):
        model_folder(model.name)
    if settings.reranker:
        model_folder(settings.reranker)
