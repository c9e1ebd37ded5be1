"""Indexed tables as files for a program, since nothing can be counted from their fragments."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import PurePosixPath

from graphs.evidence.library import Library
from graphs.state.evidence import Evidence
from graphs.steps.step import Step
from infra.approvals.results import CODE
from infra.conversations.files import File
from infra.knowledge.search.tables import has_table, tables_in

_SEPARATOR = ", "
# A table is known by its document, its section and its header.
_Key = tuple[int | None, str, tuple[str, ...]]


def with_file_names(
    found: Sequence[Evidence], earlier: Sequence[Evidence], step: Step
) -> list[Evidence]:
    """Name a file for each table that is shown. It is made only when a program names it."""
    if CODE not in step.tools or not step.context.records:
        return [*found]
    names = _names(earlier)
    others = {f.name for f in (*step.memory.files, *step.memory.result_files, *step.turn.files)}

    def named(item: Evidence) -> Evidence:
        stem = "-".join(re.findall(r"\w+", f"{PurePosixPath(item.name).stem} {item.place}"))[:60]
        for key in (keys := _keys(item)):
            free = (f"{stem or 'table'}{f'-{n}' * (n > 1)}.csv" for n in count(1))
            names.setdefault(key, next(n for n in free if n not in (*others, *names.values())))
        return item.model_copy(update={"file": _SEPARATOR.join(names[key] for key in keys)})

    return [named(item) if item.kind == "document" else item for item in found]


async def tables_for(
    program: str, evidence: Sequence[Evidence], library: Library, step: Step
) -> list[File]:
    """The whole of each table that the program names, as a CSV file of the thread."""
    records, files = step.context.records, []
    for (document_id, place, header), name in _names(evidence).items():
        if records and document_id and name in program:
            tables = await library.documents.tables(document_id, place, step.turn.scope)
            for table in [each for each in tables if tuple(each.header) == header][:1]:
                files.append(await records.keep_file(name, table.as_csv()))
    return files


def _names(evidence: Sequence[Evidence]) -> dict[_Key, str]:
    return {
        key: name
        for item in evidence
        if item.kind == "document" and item.file
        for key, name in zip(_keys(item), item.file.split(_SEPARATOR), strict=True)
    }


def _keys(item: Evidence) -> list[_Key]:
    tables = tables_in([item.text]) if has_table(item.text) else []
    return [*dict.fromkeys((item.document_id, item.place, (*each.header,)) for each in tables)]
