"""Whether a conversation may still see what it was given earlier."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from infra.conversations.people.connections import is_account
from infra.knowledge.store.references import COMPANYS, DOCUMENT, MEMBERS, PASSAGE, ids_in
from infra.knowledge.types import Scope
from infra.postgres.database import Queries


@dataclass(frozen=True)
class Access:
    """What one conversation may see at this moment."""

    db: Queries
    scope: Scope

    async def lost(self, held: Collection[str]) -> set[str]:
        """Those of the references that are restricted, changed or gone."""
        if not self.scope.members:
            return {*held}
        asked = {each for each in held if each != MEMBERS and not is_account(each)}
        if not asked:
            return set()
        visible = await self.db.values(
            """SELECT 'd' || id FROM visible_documents(%(members)s, %(channel)s, %(person)s)
               WHERE id = ANY(%(documents)s::bigint[])
               UNION ALL
               SELECT 'p' || p.id FROM visible_documents(%(members)s, %(channel)s, %(person)s) d
               JOIN knowledge_passages p ON p.document_id = d.id
               WHERE p.id = ANY(%(passages)s::bigint[])
               UNION ALL
               SELECT 'c' || id FROM visible_documents(%(members)s, %(channel)s, NULL)
               WHERE id = ANY(%(companys)s::bigint[])""",
            {
                **self.scope.model_dump(),
                "documents": ids_in(asked, DOCUMENT),
                "passages": ids_in(asked, PASSAGE),
                "companys": ids_in(asked, COMPANYS),
            },
        )
        return asked.difference(visible)

    async def channels_given(self, held: Collection[str]) -> list[str]:
        """The channels to which any of those documents is restricted."""
        return await self.db.values(
            """SELECT DISTINCT unnest(a.channels)
               FROM knowledge_documents d JOIN knowledge_audiences a ON a.id = d.audience_id
               WHERE d.id = ANY(%s::bigint[])""",
            [ids_in(held, DOCUMENT)],
        )

    async def personal(self, held: Collection[str]) -> dict[int, str]:
        """The titles, by id, of those that a mirror keeps from part of the company.

        Only a direct message can hold any.
        """
        if not (self.scope.person and (ids := ids_in(held, DOCUMENT))):
            return {}
        rows = await self.db.all(
            dict,
            """SELECT id, coalesce(nullif(title, ''), name) AS title
               FROM knowledge_documents d WHERE id = ANY(%s::bigint[])
                 AND source_id IN (SELECT id FROM knowledge_sources WHERE mirror)
                 AND NOT EXISTS (SELECT FROM visible_documents(true, NULL, NULL) WHERE id = d.id)
               ORDER BY id""",
            [ids],
        )
        return {row["id"]: row["title"] for row in rows}

    async def for_sending(self, held: Collection[str]) -> list[str]:
        """The references for a text that may leave a direct message.

        Its asker is told of the personal documents. If another becomes so later, it counts as lost.
        """
        if not self.scope.person:
            return [*held]
        others = {*ids_in(held, DOCUMENT)} - (await self.personal(held)).keys()
        return sorted({*held, *(f"{COMPANYS}{id}" for id in others)})

    async def is_wider(self, other: Scope) -> bool:
        """Whether that scope holds a mirror's document that this one lacks."""
        return bool(
            await self.db.value(
                """SELECT true FROM visible_audiences(%(members)s, %(channel)s, %(other)s)
                   WHERE EXISTS (SELECT FROM knowledge_sources WHERE mirror) AND passages > 0
                     AND id NOT IN (
                         SELECT id FROM visible_audiences(%(members)s, %(channel)s, %(person)s))
                   LIMIT 1""",
                {**self.scope.model_dump(), "other": other.person},
            )
        )

    async def hidden_in_mirrors(self) -> tuple[int, int]:
        """How many documents and passages a count must leave out."""
        documents, passages = await self.db.value(
            """SELECT ARRAY[count(*), coalesce(sum(passages), 0)] FROM knowledge_documents
               WHERE source_id IN (SELECT id FROM knowledge_sources WHERE mirror)
                 AND problem IS NULL AND audience_id NOT IN (
                     SELECT id FROM visible_audiences(%(members)s, %(channel)s, %(person)s))""",
            self.scope.model_dump(),
        )
        return documents, passages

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
