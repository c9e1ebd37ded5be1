"""What each member chose in /vouch settings."""

from dataclasses import dataclass
from typing import Literal

from infra.postgres.database import Queries
from infra.text import Language

NOTES_LENGTH = 1_000


@dataclass(frozen=True)
class Preferences:
    language: Language | None = None
    length: Literal["short", "normal", "long"] = "normal"
    model: str | None = None
    notes: str = ""
    """A few lines about themselves. Only their own direct messages use them."""


async def of(db: Queries, member: str) -> Preferences:
    query = "SELECT language, length, model, notes FROM preferences WHERE member = %s"
    return await db.one(Preferences, query, [member]) or Preferences()


async def save(db: Queries, member: str, chosen: Preferences) -> None:
    await db.execute(
        """INSERT INTO preferences (member, language, length, model, notes)
           VALUES (%(member)s, %(language)s, %(length)s, %(model)s, %(notes)s)
           ON CONFLICT (member) DO UPDATE SET (language, length, model, notes)
               = (%(language)s, %(length)s, %(model)s, %(notes)s)""",
        {"member": member, **vars(chosen)},
    )
