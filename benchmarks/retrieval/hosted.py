"""The ranking for a hosted embedder, beside plain hybrid search.

python -m benchmarks.retrieval.hosted

The local model is served as an OpenAI-compatible endpoint, which gives Vouch no token vectors. The
hybrid fuses the ranks of BM25 and of the same model's vectors, over the same passages.
"""

import argparse
import asyncio
import logging
from collections import Counter
from contextlib import AsyncExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import structlog
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from benchmarks.retrieval.sets import OWN_QUESTIONS, casual
from infra.config.settings import Settings
from infra.knowledge.embedding.embedders import LOCAL_MODELS, LocalEmbedder
from infra.knowledge.embedding.encoding import Vectors
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.search.evaluation import evaluate
from infra.knowledge.search.scoring.keywords import Keywords
from infra.knowledge.sources.source_store import add_source, remove_source
from infra.knowledge.types import Findings, Passage, Scope
from infra.postgres.store import open_store
from infra.servers import storage

_FUSION_CONSTANT, _FUSED = 60, 50
_MODEL = LocalEmbedder(LOCAL_MODELS["local"])


@cache
def _vector(text: str) -> Vectors:
    return _MODEL._encode(text).vector


async def _embed(request: web.BaseRequest) -> web.Response:
    texts = (await request.json())["input"]
    data = [{"index": i, "embedding": _vector(text).tolist()} for i, text in enumerate(texts)]
    return web.json_response({"data": data, "model": "served"})


class Hybrid:
    def __init__(self, passages: list[Passage]) -> None:
        texts = [whole_view(each.title, each.place, each.text) for each in passages]
        self._passages = passages
        self._keywords = Keywords(texts)
        self._vectors = np.array([_vector(text) for text in texts])

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        by_words = self._keywords.scores(query, np.ones(len(self._passages), bool))
        fused: Counter[int] = Counter()
        for scores in by_words, self._vectors @ _vector(query):
            for rank, row in enumerate(np.argsort(-scores)[:_FUSED], 1):
                fused[row] += 1_000_000 // (_FUSION_CONSTANT + rank)
        passages = [self._passages[row] for row, _ in fused.most_common(limit)]
        return Findings(passages=passages, answerable=True)


async def main(data: Path) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    files = data / "questions/dev.jsonl", *sorted(OWN_QUESTIONS.glob("questions_[th]*.jsonl"))
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        stack.callback(storage.stop_embedded, scratch)
        server = await stack.enter_async_context(RawTestServer(_embed))
        url = f"http://127.0.0.1:{server.port}"
        settings = Settings(data_dir=scratch, openai_base_url=url, embeddings="served")
        db = await stack.enter_async_context(open_store(settings))
        knowledge = await stack.enter_async_context(open_knowledge(settings, db))
        for suite in casual(data, *files):
            source = await add_source(db, str(suite.folder))
            await knowledge.reindex()
            passages = await db.all(
                Passage,
                """SELECT p.id::text, name AS source, title, place, p.link, text, 0 AS score
                   FROM knowledge_passages p JOIN knowledge_documents d ON d.id = document_id""",
            )
            ours = await evaluate(knowledge, suite.questions)
            plain = await evaluate(Hybrid(passages), suite.questions)
            print(
                f"{suite.folder}, {ours.answerable} answerable of {ours.questions}: "
                f"recall@4 {ours.recall:.3f} against {plain.recall:.3f}, "
                f"MRR {ours.mrr:.3f} against {plain.mrr:.3f}, verdict {ours.balanced_accuracy:.3f}",
                flush=True,
            )
            await remove_source(db, source.location)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    asyncio.run(main(parser.parse_args().data))
