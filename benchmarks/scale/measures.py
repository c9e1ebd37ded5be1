"""What is measured on the built indexes. Each part prints its figures, and their ratios."""

import asyncio
import random
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from statistics import mean, median
from uuid import uuid4

import psutil

from benchmarks.harness.documents import new_tag
from benchmarks.harness.figures import percentile
from benchmarks.harness.stage import Deployment, Stage
from benchmarks.scale import corpus
from benchmarks.scale.building import CHANNEL, Built
from benchmarks.scale.recall import chroma_recall
from infra.knowledge import saved_answers
from infra.knowledge.sources.source_store import UnknownSource, remove_source
from infra.knowledge.store.state import is_reindexing
from infra.knowledge.types import EVERYONE, Scope

SEARCHES, QUESTIONS, CHANGES, STARTS, ANSWERS = 150, 300, 15, 5, 60
MEMBER = Scope(members=True)
_SYNCED_PASSAGES = 20_000


async def timed(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def _search(index: Built, sample: int, channel: str | None = None) -> float:
    question = corpus.question(index.public_passage(sample))
    return await timed(index.knowledge.search(question, Scope(members=True, channel=channel)))


def show(measure: str, values: Mapping[str, Sequence[float]], unit: str = "ms") -> None:
    """Medians, each with its ratio to the first."""
    middles = {name: median(each) * (1000 if unit == "ms" else 1) for name, each in values.items()}
    base = next(iter(middles.values()))
    shown = (f"{name} {value:,.1f} {unit} ({value / base:.2f})" for name, value in middles.items())
    print(f"{measure}: {'; '.join(shown)}", flush=True)


async def searches(stage: Stage, indexes: list[Built]) -> None:
    outside, inside = defaultdict(list), defaultdict(list)
    for sample in range(SEARCHES):
        for index in indexes:
            outside[f"{index.size:,}"].append(await _search(index, sample))
            inside[f"{index.size:,}"].append(await _search(index, SEARCHES + sample, CHANNEL))
    show("A search", outside)
    for size in outside:
        show(f"At {size}", {"outside the channel": outside[size], "in it": inside[size]})


async def changes(stage: Stage, indexes: list[Built]) -> None:
    found = defaultdict(list)
    taken: dict[Built, dict[str, list[float]]] = {index: defaultdict(list) for index in indexes}
    for sample in range(CHANGES):
        for index, times in taken.items():
            knowledge, source = index.knowledge, index.documents / "0"
            file, word = source / "part-0.md", f"x{uuid4().hex[:8]}"
            listing = await timed(knowledge.reindex(str(source)))
            times["usual"].append(await _search(index, 1_000 + sample))
            file.write_text(file.read_text().partition("## Notice")[0] + f"## Notice\n\n{word}\n")
            syncing = await timed(knowledge.reindex(str(source)))
            times["after a change"].append(await _search(index, 2_000 + sample))
            finding = await timed(looked := asyncio.create_task(knowledge.search(word, MEMBER)))
            assert any(word in passage.text for passage in looked.result().passages)
            found[f"{index.size:,}"].append(syncing - listing + finding)
            saved = await saved_answers.save_answer(
                knowledge.db,
                question=word,
                answer=corpus.question(sample),
                author_id="U1",
                author_name="Expert",
                audience=EVERYONE,
            )
            times["after a saved answer"].append(await _search(index, 3_000 + sample))
            await saved_answers.remove_answer(knowledge.db, saved.id)
            await knowledge.reindex(str(source))
    for index, times in taken.items():
        show(f"A search at {index.size:,}", times)
    show("From a changed file to its being found, less the listing", found)


async def exactness(stage: Stage, indexes: list[Built]) -> None:
    for index in indexes:
        numbers = [index.public_passage(sample) for sample in range(QUESTIONS)]
        questions = [corpus.question(number) for number in numbers]
        found = await chroma_recall(index.knowledge, questions)
        places = [(await index.knowledge.search(each, MEMBER)).passages for each in questions]
        recall = mean(
            f"Rule {number}" in [passage.place for passage in passages]
            for number, passages in zip(numbers, places, strict=True)
        )
        print(f"At {index.size:,}, Chroma finds {found}; recall@4 is {recall:.3f}", flush=True)


@asynccontextmanager
async def _deployed(stage: Stage, index: Built) -> AsyncIterator[Deployment]:
    """A bot on that index, with one small source of its own."""
    # With no address for Chroma, it uses the embedded one's own tenant, which holds the index.
    storage = {"database_url": index.knowledge.db.url, "data_dir": stage.folder, "chroma_url": ""}
    async with stage.deploy(passages=1, embeddings="scripted", **storage) as bot:  # type: ignore[arg-type]
        try:
            yield bot
        finally:
            await bot.kill()
            await index.knowledge.db.execute("DELETE FROM procrastinate_jobs")
            with suppress(UnknownSource):
                await remove_source(index.knowledge.db, str(bot.documents))
            await index.knowledge.prepare()
    shutil.rmtree(bot.folder)


async def _answer(bot: Deployment, index: Built) -> float:
    tag = new_tag()
    question = corpus.question(index.public_passage(4_000 + int(tag[1:])))
    return await bot.wait_for(await bot.ask(f"{question}? {tag}"))


async def starts(stage: Stage, indexes: list[Built]) -> None:
    waits, memory = defaultdict(list), defaultdict(list)
    async with AsyncExitStack() as stack:
        bots = {each: await stack.enter_async_context(_deployed(stage, each)) for each in indexes}
        for index, bot in [*bots.items()] * STARTS:
            waits[f"{index.size:,}"].append(await timed(bot.start()) + await _answer(bot, index))
            for _ in range(5):
                await _answer(bot, index)
            # Less the files that it maps, which the system shares and can take back.
            used = psutil.Process(bot.processes[0].pid).memory_info()
            memory[f"{index.size:,}"].append((used.rss - used.shared) / 1e6)
            await bot.until_idle()
            await bot.kill()
    show("Start to first answer", waits)
    show("The bot's private memory", memory, "MB")


async def syncing(stage: Stage, indexes: list[Built]) -> None:
    """Answers before, during and after a sync of a new source in the same process."""
    dice = random.Random(0)

    async def answers(count: int) -> list[float]:
        waits = []
        for _ in range(count):
            waits.append(await _answer(bot, index))
            await asyncio.sleep(dice.uniform(0, 0.5))
        return waits

    for index in indexes:
        async with _deployed(stage, index) as bot:
            corpus.write(bot.documents, 10**7, 10**7 + _SYNCED_PASSAGES)
            await bot.start()
            await answers(3)
            idle = await answers(ANSWERS // 2)
            await bot.slack.admin.command("/vouch reindex documents")
            while not await is_reindexing(index.knowledge.db):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
            busy, started = [], time.monotonic()
            while len(busy) < ANSWERS and await is_reindexing(index.knowledge.db):
                busy += await answers(1)
            rate = ((await index.knowledge.status()).passages - index.size) / (
                time.monotonic() - started
            )
            # Removing the source ends its sync.
            await remove_source(index.knowledge.db, str(bot.documents))
            await bot.until_idle()
            await index.knowledge.prepare()
            idle += await answers(ANSWERS // 2)
        waits = {"idle": [percentile(idle, 0.95)], "syncing": [percentile(busy, 0.95)]}
        show(f"95th percentile of answers at {index.size:,}, {rate:.0f} passages a second", waits)
        show("The slowest of them", {"idle": [max(idle)], "syncing": [max(busy)]})


PARTS = {part.__name__: part for part in (searches, changes, exactness, starts, syncing)}
