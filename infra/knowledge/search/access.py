"""Whether a conversation may still see what it was given earlier.

Text that draws on documents carries references to them wherever it waits: in a checkpoint, on a
card, in the outbox. A reference is a string, since all of those can store one.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from infra.knowledge.types import Scope
from infra.postgres.database import Queries

# Stands for a document that has no id. Any member may see it.
MEMBERS = "members"
_DOCUMENT, _PASSAGE = "d", "p"


def references(document_id: int | None, passage_ids: Iterable[int] = ()) -> list[str]:
    """A document's holds while it is visible, and a passage's only until its text changes."""
    if document_id is None:
        return [MEMBERS]
    return [f"{_DOCUMENT}{document_id}", *(f"{_PASSAGE}{id}" for id in passage_ids)]


@dataclass(frozen=True)
class Access:
    """What one conversation may see at this moment."""

    db: Queries
    scope: Scope

    async def lost(self, held: Collection[str]) -> set[str]:
        """Those of the references that are restricted, changed or gone."""
        if not self.scope.members:
            return {*held}
        asked = {*held} - {MEMBERS}
        if not asked:
            return set()
        visible = await self.db.values(
            """SELECT 'd' || id FROM visible_documents(%(members)s, %(channel)s, %(person)s)
               WHERE id = ANY(%(documents)s::bigint[])
               UNION ALL
               SELECT 'p' || p.id FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
               JOIN knowledge_passages p ON p.document_id = d.id
               WHERE p.id = ANY(%(passages)s::bigint[])""",
            {
                **self.scope.model_dump(),
                "documents": _ids(asked, _DOCUMENT),
                "passages": _ids(asked, _PASSAGE),
            },
        )
        return asked.difference(visible)

    async def identify(self, texts: Sequence[tuple[str, str]]) -> list[int | None]:
        """The visible document behind each name and text, for checkpoints that hold no ids.

        An upgrade may read a file into other passages, so there its name is enough, unless a
        hidden document has that name too. A saved answer must still say the same.
        """
        return await self.db.values(
            """SELECT (SELECT min(d.id)
                       FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
                       WHERE d.name = given.name AND (
                           EXISTS (SELECT FROM knowledge_passages p WHERE p.document_id = d.id
                                     AND right(p.text, length(given.text)) = given.text)
                           OR d.source_id NOT IN (SELECT id FROM saved_answers) AND NOT EXISTS (
                               SELECT id FROM knowledge_documents WHERE name = given.name
                               EXCEPT SELECT id
                               FROM visible_documents(%(members)s, %(channel)s, %(person)s)
                               WHERE name = given.name)))
               FROM unnest(%(names)s::text[], %(texts)s::text[])
                    WITH ORDINALITY AS given (name, text, place)
               ORDER BY given.place""",
            {
                **self.scope.model_dump(),
                "names": [name for name, _ in texts],
                "texts": [text for _, text in texts],
            },
        )


def _ids(held: Iterable[str], prefix: str) -> list[int]:
    return [int(each[1:]) for each in held if each.startswith(prefix)]
