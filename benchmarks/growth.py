"""Long threads, many open cards and many turns: python -m benchmarks.growth [PART...]"""

import asyncio
import time
from collections.abc import AsyncIterator
from statistics import median

from benchmarks.harness.documents import about_documents, about_the_web, new_tag, section
from benchmarks.harness.figures import Figure, report
from benchmarks.harness.posts import is_open_card, shown_at
from benchmarks.harness.stage import Deployment, Stage
from infra.localslack.surfaces import Message
from infra.postgres.database import open_database

SAMPLES = 15
STRETCH, STRETCHES = 750, 6
THREAD_BYTES = 2_000_000
# Uncompressed, as Postgres hands them out.
_STORED = """SELECT (SELECT sum(octet_length(checkpoint::text || metadata::text)) FROM checkpoints)
                  + (SELECT coalesce(sum(octet_length(blob)), 0) FROM checkpoint_blobs)
                  + (SELECT coalesce(sum(octet_length(blob)), 0) FROM checkpoint_writes)"""
_STORED_BESIDES = """SELECT (SELECT sum(octet_length(inbox::text)) FROM inbox)
                          + (SELECT sum(octet_length(outbox::text)) FROM outbox)"""
_HELD = """SELECT (SELECT count(*) FROM procrastinate_jobs WHERE queue_name <> 'periodic')
                + (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"""


async def turns(stage: Stage) -> AsyncIterator[Figure]:
    """A turn is about 1,200 characters: half question, half answer."""
    for name in ("Vouch", "the baseline"):
        async with stage.deploy(baseline=name != "Vouch") as bot:
            await bot.start()
            root = await bot.ask()
            waits = [await bot.wait_for(root)]
            for count in (30, 300):
                while len(waits) < count:
                    text = f"{about_documents(new_tag())} {section(len(waits)).splitlines()[2]}"
                    waits.append(await bot.wait_for(await bot.ask(text, root)))
                stored = await _stored_bytes(bot)
                yield Figure(
                    f"{count} turns in a thread of {name}",
                    f"{stored / 1e6:.2f} MB stored, "
                    f"answer in {median(waits[-SAMPLES:]) * 1000:.0f} ms, {_memory(bot)}",
                    *(() if bot.is_baseline else ("2 MB", stored < THREAD_BYTES)),
                )


async def cards(stage: Stage) -> AsyncIterator[Figure]:
    async with stage.deploy(open_cards_per_user=10_000) as bot:
        await bot.start()
        waiting: list[Message] = []
        for count in (100, 1_000):
            while len(waiting) < count + SAMPLES:
                waiting.append(await bot.ask(about_the_web(new_tag())))
            await bot.until_idle()
            wait = median([await _approve(bot, waiting.pop()) for _ in range(SAMPLES)])
            await bot.until_idle()
            async with open_database(bot.database_url, 1) as db:
                held = await db.value(_HELD)
            yield Figure(
                f"{count:,} open cards",
                f"{held} jobs or locks held, click to answer in {wait * 1000:.0f} ms, "
                f"{_memory(bot)}, {await _idle_load(bot):.1%} of a core while idle",
                "none held",
                not held,
            )


async def memory(stage: Stage) -> AsyncIterator[Figure]:
    """Each turn opens a new thread, so whatever is kept for a thread would show."""
    async with stage.deploy() as bot:
        await bot.start()
        for taken in range(STRETCH, STRETCHES * STRETCH + 1, STRETCH):
            await bot.take_turns(STRETCH, askers=16)
            yield Figure(f"After {taken:,} turns", _memory(bot))


async def _approve(bot: Deployment, question: Message) -> float:
    [card] = filter(is_open_card, bot.slack.replies(question))
    clicked = time.time()
    await bot.slack.approver.click(card, "Approve")
    return shown_at(await bot.answer_to(question)) - clicked


async def _stored_bytes(bot: Deployment) -> int:
    if not bot.is_baseline:
        await bot.until_idle()
    async with open_database(bot.database_url, 1) as db:
        besides = 0 if bot.is_baseline else await db.value(_STORED_BESIDES)
        return int(await db.value(_STORED) + besides)


async def _idle_load(bot: Deployment, seconds: float = 5) -> float:
    before = bot.processes[0].cpu_seconds
    await asyncio.sleep(seconds)
    return (bot.processes[0].cpu_seconds - before) / seconds


def _memory(bot: Deployment) -> str:
    return f"{bot.processes[0].resident_bytes / 1e6:.0f} MB resident"


if __name__ == "__main__":
    report(turns, cards, memory)
