"""Chroma's recall on real text, with the local embedder.

python -m benchmarks.scale.real DOCUMENTS QUESTIONS

DOCUMENTS is a folder of Markdown, and QUESTIONS a file with one on each line. The manual's figure
is for those of github.com/siagholami/aws-documentation. The passages are short paragraphs, since
embedding takes time in proportion to the words.
"""

import argparse
import asyncio
import random
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.scale.building import open_folder, open_index, store
from benchmarks.scale.recall import chroma_recall
from infra.knowledge.indexing.passages import prose_of
from infra.readers.document import Document, Section

_LENGTHS = range(80, 250)


def _pages(folder: Path, passages: int) -> Iterator[Document]:
    """In a seeded order, and each paragraph once."""
    files, seen = sorted(folder.rglob("*.md")), set[str]()
    for file in random.Random(0).sample(files, len(files)):
        paragraphs = prose_of(file.read_text(errors="ignore")).replace("\\", "").split("\n\n")
        short = {each for each in paragraphs if len(each) in _LENGTHS and each[0].isalpha()}
        new = sorted(short - seen)[: passages - len(seen)]
        seen.update(new)
        if new:
            yield Document("", [Section((), text) for text in new])
        if len(seen) == passages:
            return


async def main(options: argparse.Namespace, questions: list[str]) -> None:
    async with AsyncExitStack() as stack:
        stage = await open_folder(stack, options.folder)
        knowledge = await open_index(stage, stack, "real", "local")
        pages = ((page, None) for page in _pages(options.documents, options.passages))
        await store(knowledge, stage.folder / "real", pages)
        found = await chroma_recall(knowledge, questions)
        print(f"At {(await knowledge.status()).passages:,}, Chroma finds {found}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--passages", type=int, default=50_000)
    parser.add_argument("--folder", help="keep the index here, and go on with what it holds")
    options = parser.parse_args()
    asyncio.run(main(options, options.questions.read_text().splitlines()))
