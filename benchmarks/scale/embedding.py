"""The local embedder's speed beside another checkout's.

python -m benchmarks.scale.embedding DOCUMENTS CHECKOUT

Each indexes the folder in turn. Only the CPU time of the process that embeds is counted.
"""

import argparse
import subprocess
import sys
from pathlib import Path

# In the names that every release has.
_PROGRAM = """
import asyncio, pathlib, sys, tempfile, time
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.source_store import add_source
from infra.postgres.store import open_store
from infra.settings import Settings
from infra.storage import stop_embedded

async def main(settings):
    async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
        await add_source(db, sys.argv[1])
        await knowledge.embed(["Load the model."])
        await knowledge.check()
        started = time.process_time()
        report = await knowledge.reindex()
        print(report.embedded / (time.process_time() - started))

with tempfile.TemporaryDirectory() as folder:
    try:
        asyncio.run(main(Settings(data_dir=folder, embeddings="local")))
    finally:
        stop_embedded(pathlib.Path(folder))
"""


def rate(documents: Path, checkout: Path) -> float:
    command = [sys.executable, "-B", "-c", _PROGRAM, str(documents.absolute())]
    return float(subprocess.check_output(command, cwd=checkout).splitlines()[-1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("checkout", type=Path)
    options = parser.parse_args()
    theirs, ours = rate(options.documents, options.checkout), rate(options.documents, Path.cwd())
    print(f"Passages a CPU second: {ours:.1f}, against {theirs:.1f} ({ours / theirs:.2f})")
