"""Vouch's search beside BM25 and the tutorial recipe: python -m benchmarks.retrieval [PART ...]"""

import argparse
import asyncio
import logging
import shutil
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, nullcontext
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
from psycopg.conninfo import make_conninfo

from benchmarks.retrieval import follow_ups, prompts, quotes
from benchmarks.retrieval.bm25 import Bm25
from benchmarks.retrieval.recipe import Recipe, chunks_of
from benchmarks.retrieval.sets import KORQUAD, OWN_QUESTIONS, XQUAD, Suite, casual, squad
from infra.config.settings import Settings
from infra.knowledge.knowledge import Knowledge, open_knowledge
from infra.knowledge.search.evaluation import Evaluation, evaluate, load_questions
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.types import Findings, Scope, Searcher
from infra.postgres.database import open_database
from infra.postgres.migrate import migrate
from infra.servers import storage

PARTS = (
    "casual",
    "prompts",
    "xquad",
    "korquad",
    "across",
    "quoted",
    "attached",
    "saved",
    "conversations",
    "mtrag",
    "speed",
)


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
        for name, suites in self._casual_sets().items():
            await self._compare(name, suites, "local")

    async def prompts(self) -> None:
        """What the casual questions cost with a model."""
        every = []
        for name, suites in self._casual_sets().items():
            costs = []
            for suite in suites:
                costs += await prompts.costs(await self._vouch(suite.folder), suite.questions)
            print(f"{name:10} {prompts.summary(costs)}", flush=True)
            for each in costs if self._options.misses else []:
                if not each.has_evidence:
                    print(f"    not in the prompt: {each.question.question}")
            every += costs
        print(f"{'All':10} {prompts.summary(every)}", flush=True)

    def _casual_sets(self) -> dict[str, list[Suite]]:
        return {
            "dev.jsonl": casual(self._data, self._data / "questions/dev.jsonl"),
            "Tuning": casual(self._data, OWN_QUESTIONS / "questions_tuning.jsonl"),
            "Held out": casual(self._data, OWN_QUESTIONS / "questions_held_out.jsonl"),
        }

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
        await self._compare("Across", [suite], None)

    async def quoted(self) -> None:
        """The casual questions, put to quote mode."""
        for half in quotes.HALVES:
            asked = []
            for suite in casual(self._data, OWN_QUESTIONS / f"questions_{half}.jsonl"):
                asker = await self._asker(suite.folder)
                asked += [(each, await asker.ask(each.question)) for each in suite.questions]
            print(f"{half:10} {quotes.shares(asked, misses=self._options.misses)}", flush=True)

    async def attached(self) -> None:
        """Questions on a short file, with the handbook indexed."""
        asker = await self._asker(casual(self._data)[0].folder)
        for half in quotes.HALVES:
            await quotes.attached(asker, half, misses=self._options.misses)

    async def saved(self) -> None:
        asker = await self._asker(casual(self._data)[0].folder)
        for half in quotes.HALVES:
            await quotes.saved(asker, half)

    async def _asker(self, folder: Path) -> quotes.Asker:
        return quotes.Asker(await self._vouch(folder), self._settings)

    async def conversations(self) -> None:
        """Model-labelled follow-ups, remarks and changes of topic."""
        handbook = casual(self._data)[0].folder
        sets = {name: follow_ups.own_cases(name) for name in ("tuning", "held_out")}
        await self._converse(handbook, sets)
        korean = {"korean": follow_ups.own_cases("korean")}
        await self._converse(OWN_QUESTIONS / "korean_handbook", korean)

    async def mtrag(self) -> None:
        folder = self._scratch / "mtrag"
        passages = follow_ups.write_mtrag(self._data, folder)
        following, new_topics = follow_ups.mtrag_cases(self._data, passages)
        sets = {"Follow-ups": following, "New topics": new_topics}
        await self._converse(folder, sets, Bm25([*passages.values()]))

    async def _converse(
        self, folder: Path, sets: dict[str, list[follow_ups.Case]], bm25: Bm25 | None = None
    ) -> None:
        def report(name: str, system: str, outcomes: list[follow_ups.Outcome]) -> None:
            print(f"{name:10} {system:14} {follow_ups.summary(sets[name], outcomes)}", flush=True)
            for case, outcome in zip(sets[name], outcomes, strict=True):
                is_right = outcome.quoted if case.is_right else not outcome.answered
                if self._options.misses and system == "Vouch" and not is_right:
                    print(f"    {'wrong' if outcome.answered else 'refused'}: {case.messages}")

        knowledge = await self._vouch(folder)
        searchers = {"BM25": bm25 or Bm25(chunks_of(folder, "local")), "search": knowledge}
        for name, cases in sets.items():
            for system, searcher in searchers.items():
                for how, count in {"alone": 1, "joined": 2}.items():
                    if isinstance(searcher, Bm25):
                        asked = [(" ".join(c.messages[-count:]), bool(c.is_right)) for c in cases]
                        await searcher.fit_bar(asked)
                    outcomes = [await follow_ups.searched(searcher, c, count) for c in cases]
                    report(name, f"{system}, {how}", outcomes)
            report(name, "Vouch", await follow_ups.asked(knowledge, self._settings, cases))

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
                await knowledge.search(question.question, Scope(members=True))
                taken.append((time.perf_counter() - started, time.process_time() - used))
        once, tenfold = (1000 * statistics.median(wall for wall, _ in t) for t in times.values())
        cpu = 1000 * statistics.median(used for _, used in times[small])
        print(f"Search: {once:.1f} ms, of which {cpu:.1f} ms of this process's CPU")
        print(f"Search in ten copies: {tenfold:.1f} ms, ratio {tenfold / once:.2f}")

    def _copies(self, folder: Path) -> list[Path]:
        return [shutil.copytree(folder, self._scratch / f"copy{n}") for n in range(10)]

    async def _open(self, *folders: Path) -> Knowledge:
        server = await storage.database_url(self._settings)
        name = f"bench_{blake2b(repr(folders).encode(), digest_size=8).hexdigest()}"
        async with open_database(server) as db:
            if not await db.execute("SELECT FROM pg_database WHERE datname = %s", [name]):
                await db.execute(f"CREATE DATABASE {name}")
        db = await self._stack.enter_async_context(
            open_database(make_conninfo(server, dbname=name))
        )
        await migrate(db)
        for folder in folders:
            await add_source(db, str(folder))
        return await self._stack.enter_async_context(open_knowledge(self._settings, db))

    async def _vouch(self, folder: Path) -> Knowledge:
        if folder not in self._indexed:
            self._indexed[folder] = await self._open(folder)
            await self._indexed[folder].reindex()
        return self._indexed[folder]

    async def _compare(self, name: str, suites: list[Suite], recipe_embeddings: str | None) -> None:
        async def recipe(folder: Path) -> Searcher:
            if folder not in self._recipes:
                self._recipes[folder] = Recipe(folder, recipe_embeddings)
            return self._recipes[folder]

        async def bm25(folder: Path) -> Searcher:
            searcher = Bm25(chunks_of(folder, recipe_embeddings or "local"))
            asked = [q for suite in suites if suite.folder == folder for q in suite.questions]
            await searcher.fit_bar([(q.question, q.answerable) for q in asked])
            return searcher

        await self._report(name, "BM25", suites, bm25)
        if self._options.recipe and recipe_embeddings:
            await self._report(name, "recipe", suites, recipe)
        await self._report(name, "Vouch", suites, self._vouch)

    async def _report(
        self,
        name: str,
        system: str,
        suites: list[Suite],
        searcher: Callable[[Path], Awaitable[Searcher]],
    ) -> None:
        searchers = {suite.folder: await searcher(suite.folder) for suite in suites}
        folders = {q.question: searchers[s.folder] for s in suites for q in s.questions}
        result = await evaluate(_ByQuestion(folders), [q for s in suites for q in s.questions])
        print(f"{name:10} {system:7} {_line(result)}", flush=True)
        for miss in result.misses if self._options.misses and system == "Vouch" else []:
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
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as scratch:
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
    parser.add_argument("--keep", help="a folder that keeps the indexes for the next run")
    parser.add_argument("--misses", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"{', '.join(unknown)}: choose from {', '.join(PARTS)}")
    if arguments.keep:
        Path(arguments.keep).mkdir(parents=True, exist_ok=True)
    asyncio.run(main(arguments))
