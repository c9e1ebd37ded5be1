"""A benchmark's figures, printed as a table as they come, and judged against their targets."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass

from benchmarks.harness.stage import Stage, open_stage


@dataclass(frozen=True)
class Figure:
    measure: str
    value: str
    target: str = ""
    met: bool = True


Part = Callable[[Stage], AsyncIterator[Figure]]


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]


def report(*parts: Part) -> None:
    """Run the parts that the command line names, or else all."""
    known: Mapping[str, Part] = {part.__name__: part for part in parts}
    chosen = sys.argv[1:] or [*known]
    if not known.keys() >= {*chosen}:
        sys.exit(f"Name any of these parts, or none for all: {', '.join(known)}")
    if not asyncio.run(_print([known[name] for name in chosen])):
        sys.exit("A target was missed.")


async def _print(parts: list[Part]) -> bool:
    met = True
    print("| Measure | Result | Target |\n|---|---|---|")
    async with open_stage() as stage:
        for part in parts:
            stage.model.latency = 0
            stage.model.replies.clear()
            async for figure in part(stage):
                target = figure.target + ("" if figure.met else " (missed)")
                print(f"| {figure.measure} | {figure.value} | {target} |", flush=True)
                met &= figure.met
    return met
