"""Searches among 5,000 audiences, with 1,024 open files: python -m benchmarks.scale.audiences"""

import argparse
import asyncio
import resource
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack

from benchmarks.scale import corpus
from benchmarks.scale.building import build, open_folder, store, without_windows
from benchmarks.scale.measures import SEARCHES, show, timed
from infra.knowledge.knowledge import Knowledge
from infra.knowledge.store.audiences import Channels
from infra.knowledge.types import Scope
from infra.readers.document import Document, Section

OPEN_PASSAGES, AUDIENCES, PASSAGES_EACH, WIDE_CHANNELS = 20_000, 5_000, 4, 10
OPEN_FILES = 1_024
NEIGHBOURS = 8
IN_NONE, IN_MANY = (Scope(members=True, channel=each) for each in ("CPLAIN", "CWIDE0"))


def _restricted() -> Iterator[tuple[Document, Channels]]:
    for audience in range(AUDIENCES):
        first = OPEN_PASSAGES + audience * PASSAGES_EACH
        texts = (corpus.section(first + n).split("\n\n") for n in range(PASSAGES_EACH))
        sections = [Section((heading[3:],), text) for heading, text, _ in texts]
        yield Document("Notes", sections), [f"C{audience}", f"CWIDE{audience % WIDE_CHANNELS}"]


async def _search(knowledge: Knowledge, scope: Scope, sample: int) -> float:
    return await timed(knowledge.search(corpus.question(sample * 7_919 % OPEN_PASSAGES), scope))


async def main(folder: str | None) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    async with AsyncExitStack() as stack:
        stage = await open_folder(stack, folder)
        plain, divided = [
            (await build(stage, stack, name, OPEN_PASSAGES, restricted=False)).knowledge
            for name in ("plain", "divided")
        ]
        if (await divided.status()).passages == OPEN_PASSAGES:
            with without_windows():
                await store(divided, stage.folder / "restricted", _restricted())

        own = OPEN_PASSAGES + WIDE_CHANNELS * PASSAGES_EACH
        for scope in IN_NONE, IN_MANY:
            found = await divided.search(corpus.question(own), scope)
            assert (f"Rule {own}" in [each.place for each in found.passages]) == (scope == IN_MANY)

        alone, beside = defaultdict(list), defaultdict(list)
        for sample in range(SEARCHES):
            # Each asks something else, so that none finds another's work in a cache.
            alone["no audiences at all"].append(await _search(plain, IN_NONE, 3 * sample))
            alone["in none"].append(await _search(divided, IN_NONE, 3 * sample + 1))
            alone["in 500"].append(await _search(divided, IN_MANY, 3 * sample + 2))
        show("A search", alone)
        for sample in range(SEARCHES // 3):
            for name, scope in ("in none", IN_NONE), ("in 500", IN_MANY):
                first = 1_000 + (2 * sample + (scope == IN_MANY)) * (NEIGHBOURS + 1)
                others = (_search(divided, scope, first + n) for n in range(NEIGHBOURS))
                *_, seconds = await asyncio.gather(
                    *others, _search(divided, IN_NONE, first + NEIGHBOURS)
                )
                beside[name].append(seconds)
        show(f"A search in none, beside {NEIGHBOURS} others", beside)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", help="keep the indexes here, and go on with those it holds")
    asyncio.run(main(parser.parse_args().folder))
