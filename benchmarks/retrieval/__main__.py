"""Vouch's search beside the tutorial recipe: python -m benchmarks.retrieval [PART ...]"""

import argparse
import asyncio
import logging
import shutil
import statistics
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
from psycopg.conninfo import make_conninfo

from benchmarks.retrieval.recipe import Recipe
from benchmarks.retrieval.sets import KORQUAD, OWN_QUESTIONS, XQUAD, Suite, casual, squad
from infra.config.settings import Settings
from infra.knowledge.knowledge import Knowledge, open_knowledge
from infra.knowledge.search.evaluation import Evaluation, evaluate, load_questions
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.types import Findings, Scope, Searcher
from infra.postgres.database import open_database
from infra.postgres.migrate import migrate
from infra.servers import storage

PARTS = ("casual", "xquad", "korquad", "across", "speed")


class Bench:
    """Real Postgres and Chroma in a scratch folder, with a database for each corpus."""

    def __init__(self, options: argparse.Namespace, scratch: Path, stack: AsyncExitStack) -> None:
        self._options = options
        self._data: Path = options.data
        self._scratch = scratch
        self._stack = stack
        self._settings = Settings(
            data_dir=scratch / "data", embeddings=options.embeddings, reranker=options.reranker
        )
        self._indexed: dict[Path, Knowledge] = {}
        self._recipes: dict[Path, Recipe] = {}

    async def casual(self) -> None:
        for name, file in {
            "dev.jsonl": self._data / "questions/dev.jsonl",
            "Tuning": OWN_QUESTIONS / "questions_tuning.jsonl",
            "Held out": OWN_QUESTIONS / "questions_held_out.jsonl",
        }.items():
            await self._compare(name, casual(self._data, file), "local")

    async def xquad(self) -> None:
        suite = squad(self._data / XQUAD, self._scratch / "xquad", self._options.sample)
        await self._compare("XQuAD", [suite], "local")

    async def korquad(self) -> None:
        suite = squad(self._data / KORQUAD, self._scratch / "korquad", self._options.sample)
        await self._compare("KorQuAD", [suite], "multilingual")

    async def across(self) -> None:
        """Korean questions about the English handbook."""
        questions = load_questions(OWN_QUESTIONS / "questions_korean.jsonl")
        suite = Suite(casual(self._data)[0].folder, questions)
        await self._report("Across", "Vouch", [suite], self._vouch)

    async def speed(self) -> None:
        suite = casual(self._data, self._data / "questions/dev.jsonl")[0]
        small, large = await self._open(suite.folder), await self._open(*self._copies(suite.folder))
        full, unchanged = (await small.reindex()).seconds, (await small.reindex()).seconds
        print(f"Reindex: {full:.1f} s, unchanged {unchanged:.2f} s, ratio {unchanged / full:.3f}")
        await large.reindex()
        times: dict[Knowledge, list[tuple[float, float]]] = {small: [], large: []}
        for knowledge in times:
            started = time.perf_counter()
            await knowledge.prepare()
            passages = (await knowledge.status()).passages
            print(f"Loading {passages:,} passages: {time.perf_counter() - started:.1f} s")
        # Taking turns exposes both to the same load on the machine.
        for question in suite.questions * 3:
            for knowledge, taken in times.items():
                started, used = time.perf_counter(), time.process_time()
                await knowledge.search(question.question, Scope())
                taken.append((time.perf_counter() - started, time.process_time() - used))
        once, tenfold = (1000 * statistics.median(wall for wall, _ in t) for t in times.values())
        cpu = 1000 * statistics.median(used for _, used in times[small])
        print(f"Search: {once:.1f} ms, of which {cpu:.1f} ms of this process's CPU")
        print(f"Search in ten copies: {tenfold:.1f} ms, ratio {tenfold / once:.2f}")

    def _copies(self, folder: Path) -> list[Path]:
        return [shutil.copytree(folder, self._scratch / f"copy{n}") for n in range(10)]

    async def _open(self, *folders: Path) -> Knowledge:
        server, name = await storage.database_url(self._settings), f"bench_{uuid.uuid4().hex}"
        async with open_database(server) as db:
            await db.execute(f"CREATE DATABASE {name}")
        db = await self._stack.enter_async_context(
            open_database(make_conninfo(server, dbname=name))
        )
        await migrate(db)
        for folder in folders:
            await add_source(db, str(folder))
        return await self._stack.enter_async_context(open_knowledge(self._settings, db))

    async def _vouch(self, folder: Path) -> Searcher:
        if folder not in self._indexed:
            self._indexed[folder] = await self._open(folder)
            await self._indexed[folder].reindex()
        return self._indexed[folder]

    async def _compare(self, name: str, suites: list[Suite], recipe_embeddings: str) -> None:
        async def recipe(folder: Path) -> Searcher:
            if folder not in self._recipes:
                self._recipes[folder] = Recipe(folder, recipe_embeddings)
            return self._recipes[folder]

        if self._options.recipe:
            await self._report(name, "recipe", suites, recipe)
        await self._report(name, "Vouch", suites, self._vouch)

    async def _report(
        self,
        name: str,
        system: str,
        suites: list[Suite],
        searcher: Callable[[Path], Awaitable[Searcher]],
    ) -> None:
        folders = {q.question: await searcher(s.folder) for s in suites for q in s.questions}
        result = await evaluate(_ByQuestion(folders), [q for s in suites for q in s.questions])
        print(f"{name:10} {system:7} {_line(result)}", flush=True)
        for miss in result.misses if self._options.misses else []:
            print(f"    {miss.problem}: {miss.question}")


class _ByQuestion:
    """Asks each question of its own corpus."""

    def __init__(self, searchers: dict[str, Searcher]) -> None:
        self._searchers = searchers

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        return await self._searchers[query].search(query, scope, limit)


def _line(result: Evaluation) -> str:
    return (
        f"recall@4 {result.recall:.3f}  MRR {result.mrr:.3f}  "
        f"verdict {result.balanced_accuracy:.3f}  {result.median_ms:.0f} ms  "
        f"({result.answerable} answerable of {result.questions})"
    )


async def main(options: argparse.Namespace) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with TemporaryDirectory() as scratch:
        async with AsyncExitStack() as stack:
            stack.callback(storage.stop_embedded, Path(scratch, "data"))
            bench = Bench(options, Path(scratch), stack)
            for part in options.parts or PARTS:
                await getattr(bench, part)()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sample", type=int, default=1_200, help="questions of XQuAD and KorQuAD")
    parser.add_argument("--embeddings", default="local")
    parser.add_argument("--reranker")
    parser.add_argument("--no-recipe", dest="recipe", action="store_false")
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(PARTS)}")
    asyncio.run(main(arguments))
