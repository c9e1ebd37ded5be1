"""Why a person does or does not get a document. Nothing here holds its text or its title."""

import re
from dataclasses import dataclass

from infra.knowledge.store.audiences import Channels
from infra.postgres.database import Queries
from infra.text import storable


@dataclass(frozen=True)
class Reader:
    reader_set: int
    label: str
    is_theirs: bool
    """It stands for that person."""
    is_hidden: bool
    """The service does not tell who is in it."""


@dataclass(frozen=True)
class Copy:
    """A document as one source holds it."""

    source_id: int
    in_direct: bool
    in_channels: bool
    """In every channel that only members can read."""
    is_readable: bool
    channels: Channels
    reader_sets: list[int] | None


async def copies_of(db: Queries, address: str, person: str) -> list[Copy]:
    """A service has many addresses for one document, and each of them holds its id."""
    return await db.all(
        Copy,
        """SELECT DISTINCT ON (source_id) source_id, a.channels, reader_sets,
                  problem IS NULL AS is_readable,
                  EXISTS (SELECT FROM visible_documents(true, NULL, %(person)s)
                          WHERE id = d.id) AS in_direct,
                  EXISTS (SELECT FROM visible_documents(true, NULL, NULL)
                          WHERE id = d.id) AS in_channels
           FROM knowledge_documents d JOIN knowledge_audiences a ON a.id = audience_id
           WHERE rtrim(link, '/') = %(link)s OR name = %(link)s
              OR reader_sets IS NOT NULL AND substring(key FROM '^[^/:]*') = ANY(%(words)s)
           ORDER BY source_id, key""",
        {
            "person": person,
            "link": storable(address).partition("#")[0].rstrip("/"),
            "words": re.findall(r"[\w-]+", address),
        },
    )


async def readers_of(db: Queries, copy: Copy, person: str) -> list[Reader]:
    """Set by set, and in each the person's own first."""
    return await db.all(
        Reader,
        """SELECT id AS reader_set, coalesce(label, principal) AS label,
                  principal IN (SELECT unnest(principals_of(NULL, %s))) AS is_theirs,
                  is_known IS FALSE AS is_hidden
           FROM knowledge_reader_sets, unnest(principals) principal
           LEFT JOIN knowledge_groups USING (principal)
           WHERE id = ANY(%s::int[]) AND NOT starts_with(principal, 'channel:')
           ORDER BY id, is_theirs DESC, label""",
        [person, copy.reader_sets],
    )
