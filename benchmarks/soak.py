"""Many threads under every fault at once, then a check: python -m benchmarks.soak"""

import argparse
import asyncio
import math
import shutil
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.posts import buttons_of, is_ending, shown_at
from benchmarks.harness.probes import programs_run
from benchmarks.harness.stage import Deployment, Stage, open_stage
from benchmarks.soaking.audiences import Restrictor
from benchmarks.soaking.chaos import Chaos
from benchmarks.soaking.checker import KINDS, Record, Violation, check
from benchmarks.soaking.closings import Closer
from benchmarks.soaking.mending import unmended
from benchmarks.soaking.people import Crowd, Pair
from benchmarks.soaking.tickets import Committee, serving_tickets


@dataclass(frozen=True)
class Plan:
    turns: int = 10_000
    minutes: float = math.inf
    """When to stop even if there have been fewer turns."""
    seed: int = 1
    processes: int = 2
    askers: int = 96
    pause: float = 8.0
    """Mean seconds between two blows."""
    rounds: float = math.inf
    """Of blows. Calls go on failing after the last."""
    patience: float = 120.0
    mending: float = 180.0
    """Seconds that the derived indexes get to be whole again at the end. With 0 nobody looks."""
    card_seconds: int = 15
    baseline: bool = False
    plain: bool = False
    """Whether people do only what the baseline is built for, so that the two can be compared."""


@dataclass(frozen=True)
class Report:
    violations: list[Violation]
    results: dict[str, int]
    events: Counter[str]


async def soak(stage: Stage, plan: Plan, keep_log: Path | None = None) -> Report:
    stage.model.latency = 0.05
    settings = {"sandbox": "auto", "model_timeout": 3, "approval_ttl": plan.card_seconds}
    settings["source_allow"] = stage.folder
    if not plan.baseline:
        # The stage's Chroma is then the embedded one, which Vouch looks after.
        settings |= {"chroma_url": "", "data_dir": stage.folder}
    record = Record()
    async with (
        serving_tickets(stage.folder, record) as tools,
        stage.deploy(baseline=plan.baseline, passages=200, **settings, **tools) as bot,
    ):
        chaos, over = Chaos(stage, bot, plan.seed), asyncio.Event()
        crowd = Crowd(
            bot.slack, record, Counter(), plan.patience, plain=plan.baseline or plan.plain
        )
        await bot.start(1, chaos.fuse)
        await bot.start(plan.processes - 1, chaos.fuse)
        started = time.monotonic()

        async def keep_asking(asker: Pair | Restrictor | Committee | Closer) -> None:
            while not blows.done():
                await asker.converse()
                is_late = time.monotonic() - started > 60 * plan.minutes
                if is_late or sum(map(len, record.threads)) >= plan.turns:
                    over.set()

        supervisor = asyncio.create_task(chaos.supervise())
        try:
            async with asyncio.TaskGroup() as tasks:
                blows = tasks.create_task(chaos.run(plan.pause, plan.rounds, over))
                for number in range(plan.askers):
                    tasks.create_task(keep_asking(Pair(crowd, number, plan.seed)))
                if not crowd.plain:
                    tasks.create_task(keep_asking(Restrictor(crowd, bot.folder / "secrets")))
                    for number in range(1 + plan.askers // 8):
                        tasks.create_task(keep_asking(Committee(crowd, number, plan.seed)))
                        tasks.create_task(keep_asking(Closer(crowd, number, plan.seed)))
            violations = await _verdict(bot, record, plan.patience)
            if plan.mending and not plan.baseline:
                violations += await unmended(stage, bot, plan.mending)
        finally:
            supervisor.cancel()
            if keep_log:
                shutil.copy(bot.log, keep_log)
        results = _results(bot, record) | {"seconds": round(time.monotonic() - started)}
        return Report(violations, results, chaos.counts + crowd.acts)


async def _verdict(bot: Deployment, record: Record, patience: float) -> list[Violation]:
    """What is merely late gets time to arrive."""
    deadline = time.monotonic() + patience
    while True:
        await asyncio.sleep(1)
        record.searches = [(call.args["query"], call.at) for call in bot.slack.web.calls]
        record.programs = programs_run(bot.programs)
        violations = check(bot.slack, record)
        may_change = not bot.slack.delivery.idle or any(
            each.kind in ("lost", "stuck") for each in violations
        )
        if not may_change or time.monotonic() > deadline:
            return violations


def _results(bot: Deployment, record: Record) -> dict[str, int]:
    waits = sorted(
        shown_at(post) - float(question.message.ts)
        for question in record.questions
        for post in filter(question.is_ended_by, bot.slack.replies(question.message))
    )
    posts = [post for thread in record.threads for post in bot.slack.replies(thread[0].message)]
    endings = [*filter(is_ending, posts)]
    return {
        "threads": len(record.threads),
        "questions": len(record.questions),
        "questions acknowledged": sum(question.owed for question in record.questions),
        "endings": len(endings),
        "endings that are errors with Retry": sum("Retry" in buttons_of(each) for each in endings),
        "searches": len(record.searches),
        "searches sent again": len(record.searches) - len(dict(record.searches)),
        "programs run": len(record.programs),
        **Counter(f"calls of {tool}" for tool, *_ in record.tool_calls),
        "median wait, ms": round(waits[len(waits) // 2] * 1000) if waits else 0,
        "longest wait, s": round(max(waits, default=0)),
    }


async def main(plan: Plan, keep_log: Path | None) -> None:
    async with open_stage() as stage:
        report = await soak(stage, plan, keep_log)
    found = Counter(violation.kind for violation in report.violations)
    verdict = {f"violations: {kind}": found[kind] for kind in KINDS}
    for name, count in [*sorted(report.events.items()), *report.results.items(), *verdict.items()]:
        print(f"{count:>8,}  {name}")
    for violation in report.violations[:20]:
        print(violation)
    if report.violations:
        sys.exit("A promise was broken.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("turns", "minutes", "seed", "processes", "askers", "pause", "patience"):
        default = getattr(Plan, name)
        parser.add_argument(f"--{name}", type=type(default), default=default)
    parser.add_argument("--baseline", action="store_true", help="soak the plain bot instead")
    parser.add_argument("--plain", action="store_true", help="ask only as --baseline asks")
    parser.add_argument("--log", type=Path, help="keep the bot's log in this file")
    options = vars(parser.parse_args())
    log = options.pop("log")
    asyncio.run(main(Plan(**options), log))
