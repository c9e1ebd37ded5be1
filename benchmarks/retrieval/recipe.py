"""The tutorial recipe: chunks of 250 tokens, one vector each, and the nearest four."""

import uuid
from pathlib import Path

import lxml.html
import numpy as np
from chromadb.config import Settings
from langchain_chroma import Chroma
from langchain_core.embeddings import Embeddings
from langchain_text_splitters import RecursiveCharacterTextSplitter

from infra.knowledge.embedding.embedders import LOCAL_MODELS
from infra.knowledge.embedding.models.transformer import Transformer
from infra.knowledge.types import Findings, Passage, Scope

_CHUNK_TOKENS = 250
_BATCH = 500
# The recipe has no verdict, so it is given one: the best cosine, at the bar that suits dev.jsonl.
_ENOUGH_COSINE = 0.4


class _MeanOfTokens(Embeddings):
    def __init__(self, model: Transformer) -> None:
        self._model = model

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self._model.run(self._model.tokenize(text)).mean(axis=0).tolist()


def chunks_of(folder: Path, embeddings: str) -> list[Passage]:
    model = Transformer(LOCAL_MODELS[embeddings].name, 512)
    splitter = RecursiveCharacterTextSplitter(
        chunk_size=_CHUNK_TOKENS,
        chunk_overlap=0,
        length_function=lambda text: len(model.tokenize(text)) - 2,
    )
    return [
        Passage(
            id="",
            source=str(file.relative_to(folder)),
            title="",
            place="",
            link=None,
            text=text,
            score=0,
        )
        for file in sorted(folder.rglob("*.*"))
        for text in splitter.split_text(_text_of(file))
    ]


class Recipe:
    def __init__(self, folder: Path, embeddings: str) -> None:
        model = Transformer(LOCAL_MODELS[embeddings].name, 512)
        self._chunks = chunks_of(folder, embeddings)
        self._store = Chroma(
            uuid.uuid4().hex,
            _MeanOfTokens(model),
            client_settings=Settings(anonymized_telemetry=False),
            collection_configuration={"hnsw": {"space": "cosine"}},
        )
        for batch in np.array_split(range(len(self._chunks)), len(self._chunks) // _BATCH + 1):
            self._store.add_texts([self._chunks[i].text for i in batch], ids=[*map(str, batch)])

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        passages = [
            self._chunks[int(chunk.id)].model_copy(update={"score": 1 - distance})
            for chunk, distance in self._store.similarity_search_with_score(query, limit)
        ]
        return Findings(passages=passages, answerable=passages[0].score > _ENOUGH_COSINE)


def _text_of(file: Path) -> str:
    text = file.read_text("utf-8")
    return lxml.html.fromstring(text).text_content() if file.suffix == ".html" else text
