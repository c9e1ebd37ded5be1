"""Whether the bot has made both derived indexes whole again. This only looks."""

import asyncio
import time

from benchmarks.harness.stage import Deployment, Stage
from benchmarks.soaking.checker import Violation
from infra.knowledge.indexing.derived.keyword_index import KeywordIndex
from infra.knowledge.store import log, state
from infra.postgres.database import open_database


async def unmended(stage: Stage, bot: Deployment, patience: float) -> list[Violation]:
    deadline = time.monotonic() + patience
    async with open_database(bot.database_url, 1) as db:
        keywords = KeywordIndex(stage.folder, (await state.index_state(db)).id)
        while True:
            texts = await log.size_at(db, await log.head(db))
            sizes = {
                "the keyword index": keywords.verified().size(),
                "Chroma": await asyncio.to_thread(_vectors, stage),
            }
            problems = [f"{name} holds {n} of {texts}" for name, n in sizes.items() if n != texts]
            if not all([await bot.is_ready(process) for process in bot.processes]):
                problems.append("a process is not ready")
            if not problems or time.monotonic() > deadline:
                return [Violation("stuck", "", each) for each in problems]
            await asyncio.sleep(1)


def _vectors(stage: Stage) -> int:
    import chromadb

    if not stage.chroma.running():
        return 0
    port = int(stage.chroma.folder.with_suffix(".port").read_text())
    try:
        client = chromadb.HttpClient("127.0.0.1", port, tenant=stage.chroma.tenant())
        return sum(each.count() for each in client.list_collections())
    except Exception:  # The client raises plain ones.
        return 0
