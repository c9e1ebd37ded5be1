"""Reading the indexed documents beyond a search's hits. Every query checks the audience itself."""

import asyncio
import datetime
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Literal

from async_lru import alru_cache

from infra.knowledge.search.selection import Contents, Selection
from infra.knowledge.search.tables import Table, tables_in
from infra.knowledge.types import Passage, Scope
from infra.postgres.database import Queries
from infra.text import Language, language_of
from infra.text.same_question import same_question

# Close for English and for Korean, whose syllables take three bytes and most of a token.
BYTES_PER_TOKEN = 4
# Where a second look has new hits too, the rest of a document leaves them some room.
_READ_ON_SHARE = 0.75
_LANGUAGE_SAMPLE = 200
_LANGUAGE_SECONDS = 60

Extent = Literal["document", "section", "fragment"]


@dataclass(frozen=True)
class Excerpt:
    """Consecutive passages of one section."""

    passages: list[Passage]
    extent: Extent
    """What is there whole: with the other excerpts its document, its section, or neither."""


@dataclass(frozen=True)
class Listed:
    id: int
    name: str
    title: str
    link: str | None
    total: int
    """How many documents there are, listed or not."""


@dataclass(frozen=True)
class _Row:
    id: int
    document_id: int
    name: str
    title: str
    date: datetime.date | None
    place: str
    link: str | None
    text: str

    def as_passage(self) -> Passage:
        fields = vars(self) | {"id": str(self.id)}
        return Passage(source=fields.pop("name"), score=0, **fields)


@dataclass(frozen=True)
class Documents:
    db: Queries

    async def around(
        self,
        hits: Sequence[int],
        scope: Scope,
        tokens: int,
        *,
        keep: Sequence[int] = (),
        read_on: Sequence[int] = (),
    ) -> list[Excerpt]:
        """What surrounds those passages, within `tokens`: best document first, each in order.

        The passages in `keep` are served first, and then the rest of `read_on`'s documents.
        """
        wanted = [*keep, *read_on, *hits]
        outlines = await self._outlines(wanted, scope) if wanted else []
        selection = Selection(outlines, tokens * BYTES_PER_TOKEN)
        selection.keep(keep)
        selection.read_on(read_on, _READ_ON_SHARE if hits else 1)
        selection.add_hits(hits)
        chosen = [outline.ids[index] for outline in outlines for index in outline.chosen]
        passages = await self._passages(chosen, scope) if chosen else {}
        return [excerpt for outline in outlines for excerpt in _excerpts(outline, passages)]

    async def at(self, link: str, scope: Scope) -> list[Passage]:
        """The whole of the document that has this address, or nothing."""
        rows = await self.db.all(
            _Row,
            """SELECT p.id, p.document_id, d.name, d.title, d.date, p.place, p.link, p.text
               FROM (SELECT * FROM visible_documents(%(members)s, %(channel)s, %(person)s)
                     WHERE rtrim(link, '/') = %(link)s LIMIT 1) d
               JOIN knowledge_passages p ON p.document_id = d.id ORDER BY p.position""",
            {**scope.model_dump(), "link": link.partition("#")[0].rstrip("/")},
        )
        return [row.as_passage() for row in rows]

    async def saved_for(self, question: str, scope: Scope) -> list[Passage]:
        """The answers that were saved for this very question, the newest first."""
        saved = await self.db.all(
            dict, "SELECT id, question || wordings AS wordings FROM saved_answers"
        )
        ids = [
            each["id"]
            for each in saved
            if any(same_question(question, wording) for wording in each["wordings"])
        ]
        if not ids:
            return []
        rows = await self.db.all(
            _Row,
            """SELECT p.id, p.document_id, d.name, d.title, d.date, p.place, p.link, p.text
               FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
               JOIN knowledge_passages p ON p.document_id = d.id
               WHERE d.source_id = ANY(%(ids)s) ORDER BY d.id DESC, p.position""",
            {**scope.model_dump(), "ids": ids},
        )
        return [row.as_passage() for row in rows]

    async def tables(self, document_id: int, place: str, scope: Scope) -> list[Table]:
        """Every table of one section or sheet, whole."""
        texts = await self.db.values(
            """SELECT p.text FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
               JOIN knowledge_passages p ON p.document_id = d.id
               WHERE d.id = %(id)s AND p.place = %(place)s ORDER BY p.position""",
            {**scope.model_dump(), "id": document_id, "place": place},
        )
        return await asyncio.to_thread(tables_in, texts)

    async def listing(self, scope: Scope, limit: int) -> list[Listed]:
        """The first documents that the conversation may see, the newest first."""
        return await self.db.all(
            Listed,
            """SELECT id, name, title, link, count(*) OVER () AS total
               FROM visible_documents(%(members)s, %(channel)s, %(person)s)
               ORDER BY date DESC NULLS LAST, name LIMIT %(limit)s""",
            {**scope.model_dump(), "limit": limit},
        )

    @cached_property
    def languages(self) -> Callable[[Scope], Awaitable[set[Language]]]:
        """Every answer asks for them, and they seldom change."""
        return alru_cache(ttl=_LANGUAGE_SECONDS)(self._languages)

    async def _languages(self, scope: Scope) -> set[Language]:
        """Those of the visible documents, judged by the opening of an even sample of them."""
        openings = await self.db.values(
            """SELECT (SELECT left(text, 300) FROM knowledge_passages
                       WHERE document_id = d.id ORDER BY position LIMIT 1)
               FROM (SELECT id FROM visible_documents(%(members)s, %(channel)s, %(person)s)
                     ORDER BY hashint8(id) LIMIT %(limit)s) d""",
            {**scope.model_dump(), "limit": _LANGUAGE_SAMPLE},
        )
        return {language_of(opening) for opening in openings if opening}

    async def _outlines(self, passage_ids: list[int], scope: Scope) -> list[Contents]:
        """Of the documents that hold those passages, in the order of their first mention."""
        return await self.db.all(
            Contents,
            """SELECT d.id AS document_id, octet_length(d.title || d.name) AS label_bytes, parts.*
               FROM (SELECT document_id, min(array_position(%(ids)s::bigint[], id)) AS rank
                     FROM knowledge_passages WHERE id = ANY(%(ids)s::bigint[])
                     GROUP BY document_id) hit
               JOIN visible_documents(%(members)s, %(channel)s, %(person)s) d
                 ON d.id = hit.document_id,
               LATERAL (SELECT array_agg(id ORDER BY position) AS ids,
                               array_agg(place ORDER BY position) AS places,
                               array_agg(octet_length(text) ORDER BY position) AS sizes
                        FROM knowledge_passages WHERE document_id = d.id) parts
               ORDER BY hit.rank""",
            {**scope.model_dump(), "ids": passage_ids},
        )

    async def _passages(self, ids: list[int], scope: Scope) -> dict[int, Passage]:
        rows = await self.db.all(
            _Row,
            """SELECT p.id, p.document_id, d.name, d.title, d.date, p.place, p.link, p.text
               FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
               JOIN knowledge_passages p ON p.document_id = d.id
               WHERE p.id = ANY(%(ids)s::bigint[])""",
            {**scope.model_dump(), "ids": ids},
        )
        return {row.id: row.as_passage() for row in rows}


def _excerpts(outline: Contents, passages: dict[int, Passage]) -> list[Excerpt]:
    # A reindex between the two queries may have taken some away.
    present = [index for index in sorted(outline.chosen) if outline.ids[index] in passages]
    excerpts = []
    for _, run in groupby(enumerate(present), lambda at: (at[1] - at[0], outline.places[at[1]])):
        indexes = [index for _, index in run]
        extent: Extent = "fragment"
        if len(present) == len(outline.ids):
            extent = "document"
        elif len(indexes) == len(outline.section(indexes[0])):
            extent = "section"
        excerpts.append(Excerpt([passages[outline.ids[index]] for index in indexes], extent))
    return excerpts
