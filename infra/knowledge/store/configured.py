"""The entries of VOUCH_SOURCES that have been acted on. Each outlives its source's removal."""

from infra.postgres.database import Queries


async def entries(db: Queries) -> dict[str, str]:
    """Each as it was written, by its source's location."""
    rows = await db.all(dict, "SELECT location, entry FROM configured_sources")
    return {row["location"]: row["entry"] for row in rows}


async def remember(db: Queries, location: str, entry: str) -> None:
    await db.execute(
        """INSERT INTO configured_sources VALUES (%s, %s)
           ON CONFLICT (location) DO UPDATE SET entry = excluded.entry""",
        [location, entry],
    )


async def forget(db: Queries, location: str) -> None:
    await db.execute("DELETE FROM configured_sources WHERE location = %s", [location])
