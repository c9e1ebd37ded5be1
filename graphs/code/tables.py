"""Indexed tables as files for a program, since nothing can be counted from their fragments."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from graphs.citations import Evidence
from graphs.steps.ask import Ask
from graphs.steps.library import Library
from infra.conversations.files import File
from infra.knowledge.search.tables import has_table

MOST_TABLES = 4
_PREVIEW_LENGTH = 600


async def tables_behind(evidence: Sequence[Evidence], library: Library, ask: Ask) -> list[File]:
    """Each table that the evidence shows any of, whole, as a CSV file of the thread."""
    documents, records = library.documents, ask.context.records
    if not (documents and records):
        return []
    sections = {(item.document_id, item.place): item for item in evidence if has_table(item.text)}
    taken = {file.name for file in (*ask.memory.files, *ask.turn.files)}
    files: list[File] = []
    for (document_id, place), item in list(sections.items())[:MOST_TABLES]:
        tables = await documents.tables(document_id, place, ask.turn.scope) if document_id else []
        for table in tables[: MOST_TABLES - len(files)]:
            name, content = _free_name(item, taken), table.as_csv()
            taken.add(name)
            stored = await records.keep_file(name, content)
            start = content[: _PREVIEW_LENGTH * 3].decode(errors="ignore")[:_PREVIEW_LENGTH]
            preview = f"({len(table.rows):,} rows in all, from {item.name})\n{start}…"
            files.append(stored.model_copy(update={"preview": preview}))
    return files


def without_repeats(evidence: Sequence[Evidence]) -> list[Evidence]:
    """One piece of each table is enough for a program that is given the whole."""
    first = {(item.document_id, item.place): item for item in reversed(evidence)}
    return [
        item
        for item in evidence
        if not has_table(item.text) or item is first[item.document_id, item.place]
    ]


def _free_name(item: Evidence, taken: set[str]) -> str:
    words = re.findall(r"\w+", f"{PurePosixPath(item.name).stem} {item.place}")
    stem = "-".join(words)[:60] or "table"
    names = (f"{stem}.csv", *(f"{stem}-{number}.csv" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
