"""Lists that admins keep from Slack, on top of the settings of the same name."""

from typing import Literal

from infra.config.settings import Settings
from infra.postgres.database import Queries

Name = Literal["sensitive_topics", "allowed_outsiders"]


async def entries(db: Queries, name: Name) -> list[str]:
    return await db.values("SELECT entry FROM admin_lists WHERE list = %s ORDER BY entry", [name])


async def combined(db: Queries, settings: Settings, name: Name) -> tuple[str, ...]:
    return (*getattr(settings, name), *await entries(db, name))


async def add(db: Queries, name: Name, entry: str) -> bool:
    query = "INSERT INTO admin_lists (list, entry) VALUES (%s, %s) ON CONFLICT DO NOTHING"
    return bool(await db.execute(query, [name, entry]))


async def remove(db: Queries, name: Name, entry: str) -> bool:
    query = "DELETE FROM admin_lists WHERE list = %s AND entry = %s"
    return bool(await db.execute(query, [name, entry]))
