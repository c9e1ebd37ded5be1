"""What each member chose in /vouch settings."""

from dataclasses import dataclass
from typing import Literal

from infra.postgres.database import Queries
from infra.text import Language


@dataclass(frozen=True)
class Preferences:
    language: Language | None = None
    length: Literal["short", "normal", "long"] = "normal"
    model: str | None = None


async def of(db: Queries, member: str) -> Preferences:
    query = "SELECT language, length, model FROM preferences WHERE member = %s"
    return await db.one(Preferences, query, [member]) or Preferences()


async def save(db: Queries, member: str, chosen: Preferences) -> None:
    await db.execute(
        """INSERT INTO preferences (member, language, length, model) VALUES (%s, %s, %s, %s)
           ON CONFLICT (member) DO UPDATE SET
               language = excluded.language, length = excluded.length, model = excluded.model""",
        [member, chosen.language, chosen.length, chosen.model],
    )
