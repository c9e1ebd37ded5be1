"""Whether one person's load holds up the others: python -m benchmarks.fairness"""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from statistics import median
from typing import Any

from benchmarks.harness import documents
from benchmarks.harness.figures import Figure, report
from benchmarks.harness.posts import is_ending, is_open_card
from benchmarks.harness.stage import Deployment, Stage
from infra import limits
from infra.glossary import csv_file, store
from infra.glossary.types import NamingRules
from infra.localslack.directory import APPROVER, ENGINEERING
from infra.localslack.surfaces import Message
from infra.postgres.database import open_database

SAMPLES = 9
PROGRAMS = 40
WORKERS = 16
LATENCY = 0.5
# Slack lets a group's members be listed 20 times a minute, and each click would list them.
_SETTINGS: dict[str, Any] = {"approvers": APPROVER, "workers": WORKERS, "open_cards_per_user": 100}


async def programs_waiting(stage: Stage) -> AsyncIterator[Figure]:
    async with stage.deploy(sandbox="auto", **_SETTINGS) as bot:
        await bot.start()
        code = "Run this:\n```import time; time.sleep(8); print({})```"
        cards = await asyncio.gather(*(_card(bot, code.format(n)) for n in range(PROGRAMS)))
        stage.model.latency = LATENCY
        idle = await _sample(lambda: _answer(bot))
        for card in cards:
            await bot.slack.approver.click(card, "Approve")
        busy = await _sample(lambda: _answer(bot))
        left = sum(not any(map(is_ending, bot.slack.replies(card))) for card in cards)
        assert left > WORKERS, f"Only {left} programs still waited."
    yield _ratio(f"Another channel's answer, with {PROGRAMS} programs of 8 s approved", busy, idle)


async def glossary_lookup(stage: Stage) -> AsyncIterator[Figure]:
    words = sorted({word.strip(".").lower() for word in documents.section(0).split()[3:]})
    names = (" ".join(each) for each in itertools.combinations(words, 3))
    terms = [*itertools.islice(names, limits.GLOSSARY_TERMS - 2), "travel budget"]
    sheet = csv_file.parse("\n".join(["term", *terms]).encode())
    lookups = (f"/vouch term {' '.join(pair)} form" for pair in itertools.pairwise(words))

    async def answer() -> float:
        # Its last words are near a term, so the question needs the glossary's embedder too.
        text = f"{documents.about_documents(documents.new_tag())} For my travel allowance."
        return await bot.wait_for(await bot.ask(text, ENGINEERING))

    async def answer_during_lookup() -> float:
        lookup = asyncio.create_task(bot.slack.colleague.command(next(lookups)))
        await asyncio.sleep(0.05)
        seconds = await answer()
        await lookup
        return seconds

    async with stage.deploy() as bot:
        async with open_database(bot.database_url, 1) as db:
            await store.import_sheet(db, sheet, NamingRules(limits.TERM_LENGTH))
        await bot.start()
        stage.model.latency = LATENCY
        idle = await _sample(answer)
        before = bot.processes[0].resident_bytes
        busy = [await answer_during_lookup() for _ in range(SAMPLES)]
        grown = (bot.processes[0].resident_bytes - before) / limits.MEGABYTE
    yield _ratio(f"Another channel's answer, during a lookup in {len(terms):,} terms", busy, idle)
    yield Figure(f"Memory that {SAMPLES} such lookups add", f"{grown:.0f} MB")


async def model_hanging(stage: Stage) -> AsyncIterator[Figure]:
    async def close() -> float:
        card = cards.pop()
        await bot.slack.approver.click(card, "Reject")
        await bot.slack.until(lambda: bot.slack.approver.modal, within=30)
        started = time.time()
        await bot.slack.approver.submit()
        await bot.slack.until(lambda: not is_open_card(card), within=300)
        seconds = float(card.edited or 0) - started
        await asyncio.sleep(0.5)
        return seconds

    async with stage.deploy(**_SETTINGS) as bot:
        await bot.start()
        questions = (documents.about_the_web(documents.new_tag()) for _ in range(2 * SAMPLES + 2))
        cards = await asyncio.gather(*(_card(bot, question) for question in questions))
        idle = await _sample(close)
        stage.model.latency = 3600
        hung = [await bot.ask() for _ in range(2 * WORKERS)]
        await asyncio.sleep(3)
        busy = await _sample(close)
        assert not any(bot.slack.replies(question) for question in hung)
    yield _ratio("A card's closing, with every worker waiting for the model", busy, idle)


async def _card(bot: Deployment, text: str) -> Message:
    question = await bot.ask(text)
    return await bot.slack.until(
        lambda: next(filter(is_open_card, bot.slack.replies(question)), None), within=120
    )


async def _answer(bot: Deployment) -> float:
    return await bot.wait_for(await bot.ask(to=ENGINEERING))


async def _sample(measure: Callable[[], Awaitable[float]]) -> list[float]:
    return [await measure() for _ in range(SAMPLES)]


def _ratio(measure: str, busy: list[float], idle: list[float]) -> Figure:
    usual = median(idle)
    ratio = median(busy) / usual
    value = f"{ratio:.2f} × idle ({median(busy):.3f} s, {usual:.3f} s); slowest {max(busy):.3f} s"
    return Figure(measure, value, "2", ratio <= 2)


if __name__ == "__main__":
    report(programs_waiting, glossary_lookup, model_hanging)
