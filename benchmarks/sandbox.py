"""Run HumanEval in each Linux back end, beside a bare interpreter: python -m benchmarks.sandbox"""

import argparse
import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from benchmarks.harness.humaneval import Problem, load_problems
from infra.config.settings import Settings
from infra.sandbox.tool import open_code_tool

BACKENDS = ("bubblewrap", "landlock")
MOST_TIMES_BARE = 3.0


@dataclass
class Contender:
    name: str
    passes: Callable[[str], Awaitable[bool]]
    seconds: list[float] = field(default_factory=list)
    references_passed: int = 0
    broken_failed: int = 0

    async def attempt(self, problem: Problem) -> None:
        started = time.perf_counter()
        self.references_passed += await self.passes(problem.with_tests(problem.reference))
        self.seconds.append(time.perf_counter() - started)
        self.broken_failed += not await self.passes(problem.with_tests(problem.broken))


async def passes_bare(program: str) -> bool:
    """Only the data set's own solutions run unconfined, never a model's."""
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-I",
        "-c",
        program,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    await process.communicate()
    return process.returncode == 0


async def sandboxed(backend: str) -> Contender:
    tool = await open_code_tool(Settings.model_validate({"sandbox": backend}))
    assert tool

    async def passes(program: str) -> bool:
        return bool((await tool.run(program, {})).data["ok"])

    return Contender(backend, passes)


async def compare(problems: list[Problem]) -> bool:
    """Print a table, and say whether every back end met the targets."""
    bare = Contender("bare interpreter", passes_bare)
    contenders = [bare, *[await sandboxed(backend) for backend in BACKENDS]]
    # Taking turns spreads any other load on the machine evenly.
    for problem in problems:
        for contender in contenders:
            await contender.attempt(problem)

    print("| Runs in | References pass | Broken versions fail | Median | Against bare |")
    print("|---|---|---|---|---|")
    met, total = True, len(problems)
    for each in contenders:
        ratio = median(each.seconds) / median(bare.seconds)
        print(
            f"| {each.name} | {each.references_passed}/{total} | {each.broken_failed}/{total} "
            f"| {median(each.seconds) * 1000:.0f} ms | {ratio:.2f} |"
        )
        met &= each.references_passed == each.broken_failed == total and ratio <= MOST_TIMES_BARE
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    problems = load_problems(parser.parse_args().data)
    if not asyncio.run(compare(problems)):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
