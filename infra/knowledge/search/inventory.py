"""Listing and counting the documents that a conversation may see, by their exact properties."""

import datetime
import re
from dataclasses import dataclass
from itertools import groupby

from infra.knowledge.types import Scope
from infra.postgres.database import Queries


@dataclass(frozen=True)
class Filter:
    """Whatever is left empty lets every document through. Case is ignored."""

    words: str = ""
    """As they stand, in the title or the text."""
    author: str = ""
    folder: str = ""
    since: datetime.date | None = None
    """Either its own date or the day of its last change may lie in this span."""
    until: datetime.date | None = None


@dataclass(frozen=True)
class Entry:
    id: int
    name: str
    """Its path or, of a saved answer, its question."""
    title: str
    author: str | None
    date: datetime.date | None
    changed_on: datetime.date | None
    """When a sync last found it new or different."""
    is_saved_answer: bool


@dataclass(frozen=True)
class Folder:
    name: str
    count: int
    documents: list[Entry]
    """The newest of them."""


@dataclass(frozen=True)
class Inventory:
    total: int
    undated: int
    """Those that would fit, but for a date that they lack."""
    folders: list[Folder]
    """The largest first."""


async def inventory(db: Queries, wanted: Filter, scope: Scope, most: int) -> Inventory:
    """Count all that fit, and name at most `most`: each folder's newest, then its next."""
    rows = await db.all(
        dict,
        """WITH fitting AS (
               SELECT d.id, coalesce(saved.question, d.name) AS name, d.title, d.author, d.date,
                      coalesce(substring(d.name FROM '^(.*)/.'), '') AS folder,
                      saved.id IS NOT NULL AS is_saved_answer,
                      d.changed_on, (
                          SELECT bool_or((%(since)s::date IS NULL OR day >= %(since)s)
                                         AND (%(until)s::date IS NULL OR day <= %(until)s))
                          FROM unnest(ARRAY[d.date, d.changed_on]) day) AS in_time
               FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
               LEFT JOIN saved_answers saved ON saved.id = d.source_id
               WHERE (%(words)s = '' OR d.title ~* %(words)s OR EXISTS (
                         SELECT FROM knowledge_passages p
                         WHERE p.document_id = d.id AND p.text ~* %(words)s))
                 AND (%(author)s = '' OR d.author ~* %(author)s)
                 AND (%(folder)s = '' OR d.name ~* %(folder)s)
           ), counts AS (
               SELECT count(*) FILTER (WHERE in_time) AS total,
                      count(*) FILTER (WHERE in_time IS NULL) AS undated FROM fitting
           ), named AS (
               SELECT *, count(*) OVER (PARTITION BY folder) AS count, row_number() OVER (
                          PARTITION BY folder ORDER BY date DESC NULLS LAST, name) AS place
               FROM fitting WHERE in_time ORDER BY place, count DESC, folder LIMIT %(most)s)
           SELECT * FROM counts LEFT JOIN named ON true ORDER BY count DESC, folder, place""",
        {
            **scope.model_dump(),
            **vars(wanted),
            "words": _whole_words(wanted.words),
            "author": _whole_words(wanted.author),
            "folder": (folder := wanted.folder.strip("/ ")) and f"(^|/){re.escape(folder)}/",
            "most": most,
        },
    )
    named = (row for row in rows if row["id"] is not None)
    folders = [
        Folder(name, count, [Entry(*(row[key] for key in Entry.__annotations__)) for row in own])
        for (name, count), own in groupby(named, lambda row: (row["folder"], row["count"]))
    ]
    return Inventory(rows[0]["total"], rows[0]["undated"], folders)


def _whole_words(text: str) -> str:
    """A pattern in which Concur is not concurrent. Korean joins a particle to its word."""
    words = r"\s+".join(map(re.escape, text.split()))
    return words and f"(?<![a-z0-9]){words}(?![a-z0-9])"
