"""What a sync of unchanged pages costs: python -m benchmarks.connectors [--pages N] [KIND ...]"""

import argparse
import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.harness.stage import Stage, open_stage
from infra.config.settings import Settings
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.types import EVERYONE
from infra.postgres.store import open_store
from tests.support.services import KINDS, stand_in

# The most that each service gives at once. Data Center's depends on its settings.
PAGE_SIZES = {"slack": 999, "cloud": 200, "data center": 200, "notion": 100, "drive": 1_000}
_FAN_OUT = 100


def fill(kind: str, service: Any, pages: int) -> None:
    """The pages hang under a hundred others, or in a hundred folders, where a service has those."""
    for number in range(pages):
        title, text = f"Page {number}", f"Rule {number} allows {number * 7} units."
        if kind == "git":
            (service.work / f"{title}.md").write_text(text)
        elif kind == "slack" or (kind != "drive" and number < _FAN_OUT):
            service.put(title, text)
        elif kind == "drive":
            folder = service.put(f"Folder {number % _FAN_OUT}", kind="folder")
            service.put(title, text, parent=folder)
        else:
            service.put(title, text, parent=service.pages[f"Page {number % _FAN_OUT}"])
    if kind == "git":
        service.commit()


async def measure(stage: Stage, kind: str, pages: int, folder: Path) -> bool:
    async with stand_in(kind, folder) as service:
        service.page_size = PAGE_SIZES.get(kind)
        fill(kind, service, pages)
        settings = Settings(
            **service.settings,
            database_url=await stage.new_database(f"sync_{KINDS.index(kind)}"),
            chroma_url=await asyncio.to_thread(stage.chroma.url),
            openai_base_url=stage.model.url,
            embeddings="scripted",
            data_dir=folder,
        )
        async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
            await add_source(db, service.location, audience=EVERYONE)
            runs = []
            for _ in range(2):
                service.bodies.clear()
                service.requests.clear()
                began = time.monotonic()
                report = await knowledge.reindex()
                runs.append((len(service.bodies), len(service.requests), time.monotonic() - began))
    (bodies, requests, first), (again, listed, second) = runs
    print(
        f"| {kind} | {bodies:,} | {requests:,} | {report.unchanged:,} | {again:,} | {listed:,} "
        f"| {second / first:.1%} |",
        flush=True,
    )
    return not again and report.unchanged >= pages


async def main(kinds: list[str], pages: int) -> bool:
    print(
        "| Source | First sync: bodies | Requests | Unchanged | Second: bodies | Requests | Time |"
    )
    print("|---" * 7 + "|")
    met = True
    async with open_stage() as stage:
        stage.model.latency = 0
        for kind in kinds:
            with TemporaryDirectory() as folder:
                met &= await measure(stage, kind, pages, Path(folder))
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--pages", type=int, default=10_000)
    arguments = parser.parse_args()
    if not asyncio.run(main(arguments.kinds or KINDS, arguments.pages)):
        sys.exit("A sync of unchanged pages fetched a body, or missed a page.")
