"""Vouch beside the plain bot: python -m benchmarks.speed [PART...]"""

import asyncio
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

from benchmarks.harness.documents import write_handbook
from benchmarks.harness.figures import Figure, percentile, report
from benchmarks.harness.stage import Deployment, Stage
from infra.localslack.surfaces import Message

CALL_SECONDS = 1.0
# Vouch writes, and then checks. The plain bot grades, and then writes.
CALLS_ON_CRITICAL_PATH = 2
TIMED_THREADS = 7
ROUNDS, TURNS_PER_ROUND, ASKERS = 5, 160, 16
BURST = 200
ACK_SECONDS = 3


async def latency(stage: Stage) -> AsyncIterator[Figure]:
    async with _rivals(stage) as (plain, vouch):
        stage.model.latency = CALL_SECONDS
        threads = [(await _two_turns(plain), await _two_turns(vouch)) for _ in range(TIMED_THREADS)]
    for turn, name in enumerate(("first answer", "follow-up")):
        theirs, ours = (median(pair[bot][turn] for pair in threads) for bot in (0, 1))
        ratio = ours / theirs
        value = f"{ratio:.2f} ({ours:.2f} s, {theirs:.2f} s)"
        yield Figure(f"Time to a {name}, against the baseline", value, "1.15", ratio <= 1.15)
        ratio = ours / (CALLS_ON_CRITICAL_PATH * CALL_SECONDS)
        yield Figure("The same, against the model's time", f"{ratio:.2f}", "1.15", ratio <= 1.15)


async def throughput(stage: Stage) -> AsyncIterator[Figure]:
    async with _rivals(stage) as bots:
        rounds = [[await _round(bot) for bot in bots] for _ in range(ROUNDS)]
    theirs, ours = (median(each[bot][0] for each in rounds) for bot in (0, 1))
    value = f"{ours / theirs:.2f} ({ours:.1f}, {theirs:.1f})"
    yield Figure("Turns a second, against the baseline", value, "0.9", ours / theirs >= 0.9)
    theirs, ours = (median(each[bot][1] for each in rounds) * 1000 for bot in (0, 1))
    yield Figure("CPU time of a turn", f"{ours / theirs:.2f} ({ours:.1f} ms, {theirs:.1f} ms)")


async def scaling(stage: Stage) -> AsyncIterator[Figure]:
    rates = []
    async with stage.deploy(workers=8) as bot:
        for _ in range(2):
            stage.model.latency = 0
            await bot.start()
            await bot.take_turns(64, askers=32)
            stage.model.latency = CALL_SECONDS
            rates.append(96 / await bot.take_turns(96, askers=32))
    one, two = rates
    value = f"{two / one:.2f} ({two:.1f}, {one:.1f} turns a second)"
    yield Figure("Two processes against one", value, "1.8", two / one >= 1.8)


async def acknowledgement(stage: Stage) -> AsyncIterator[Figure]:
    async with stage.deploy(embeddings="local") as bot:
        await bot.start()
        await bot.take_turns(2 * ASKERS, ASKERS)
        stage.model.latency = CALL_SECONDS
        questions = await asyncio.gather(*(bot.ask() for _ in range(BURST)))
        yield _acks(f"Acknowledgement in a burst of {BURST}", questions)
        stage.model.latency = 0
        for question in questions:
            await bot.answer_to(question)

        stage.model.latency = CALL_SECONDS
        write_handbook(bot.documents / "more", 1_200)
        await bot.slack.admin.command("/vouch reindex")
        questions = []
        while not any(" added" in each.content for each in bot.slack.admin.ephemerals):
            questions.append(await bot.ask())
            await asyncio.sleep(0.2)
        yield _acks(f"Acknowledgement during a reindex, of {len(questions)}", questions)


async def start(stage: Stage) -> AsyncIterator[Figure]:
    commands = [f"{Path(sys.executable).parent}/vouch", "--help"], [sys.executable, "-c", ""]
    runs = [[await asyncio.to_thread(_timed, each) for each in commands] for _ in range(9)]
    ours, bare = (median(each) * 1000 for each in zip(*runs, strict=True))
    value = f"{ours / bare:.1f} ({ours:.0f} ms, {bare:.0f} ms)"
    yield Figure("`vouch --help`, against a bare interpreter", value)


@asynccontextmanager
async def _rivals(stage: Stage) -> AsyncIterator[tuple[Deployment, Deployment]]:
    async with stage.deploy(baseline=True) as plain, stage.deploy() as vouch:
        for bot in (plain, vouch):
            await bot.start()
            await bot.take_turns(2 * ASKERS, ASKERS)
        yield plain, vouch


async def _two_turns(bot: Deployment) -> tuple[float, float]:
    first = await bot.ask()
    return await bot.wait_for(first), await bot.wait_for(await bot.ask(to=first))


async def _round(bot: Deployment) -> tuple[float, float]:
    """Turns a second, and the process's CPU seconds for each."""
    [process] = bot.processes
    before = process.cpu_seconds
    seconds = await bot.take_turns(TURNS_PER_ROUND, ASKERS)
    return TURNS_PER_ROUND / seconds, (process.cpu_seconds - before) / TURNS_PER_ROUND


def _acks(measure: str, questions: Sequence[Message]) -> Figure:
    firsts = [event.attempts[0] for question in questions for event in question.events]
    p99, slowest = (percentile((ack.seconds for ack in firsts), share) for share in (0.99, 1))
    value = f"p99 {p99 * 1000:.0f} ms, slowest {slowest * 1000:.0f} ms"
    return Figure(measure, value, f"{ACK_SECONDS} s", all(ack.acknowledged for ack in firsts))


def _timed(command: Sequence[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    report(latency, throughput, scaling, acknowledgement, start)
