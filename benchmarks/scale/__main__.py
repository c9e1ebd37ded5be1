"""The index at several sizes: python -m benchmarks.scale [SIZE ...] [--folder DIR] [--part NAME]

One index grows through the sizes. At each it takes turns with one of 20,000 passages, so that both
meet the same load on the machine.
"""

import argparse
import asyncio
from contextlib import AsyncExitStack

from benchmarks.scale.building import build, open_folder
from benchmarks.scale.measures import PARTS

_SMALL = 20_000


async def main(options: argparse.Namespace) -> None:
    async with AsyncExitStack() as stack:
        stage = await open_folder(stack, options.folder)
        small = await build(stage, stack, "small", _SMALL)
        for size in options.sizes:
            large = await build(stage, stack, "large", size)
            for name in options.part or PARTS:
                await PARTS[name](stage, [small, large])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[200_000], metavar="SIZE")
    parser.add_argument("--folder", help="keep the indexes here, and go on with those it holds")
    parser.add_argument("--part", action="append", choices=PARTS)
    asyncio.run(main(parser.parse_args()))
