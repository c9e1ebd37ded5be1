"""The index at several sizes: python -m benchmarks.scale [SIZE ...] [--folder DIR] [--part NAME]

One index grows through the sizes. At each it takes turns with one of 20,000 passages, so that both
meet the same load on the machine.
"""

import argparse
import asyncio
import logging
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from benchmarks.harness.stage import Stage
from benchmarks.scale.building import build
from benchmarks.scale.corpus import EmbeddingModel
from benchmarks.scale.measures import PARTS
from infra.servers import storage
from infra.servers.chroma import EmbeddedChroma
from infra.servers.postgres import EmbeddedPostgres

_SMALL = 20_000


async def main(options: argparse.Namespace) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    async with AsyncExitStack() as stack:
        folder = Path(options.folder or stack.enter_context(TemporaryDirectory()))
        stack.callback(storage.stop_embedded, folder)
        model = await stack.enter_async_context(EmbeddingModel())
        stage = Stage(folder, model, EmbeddedPostgres(folder), EmbeddedChroma(folder))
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
