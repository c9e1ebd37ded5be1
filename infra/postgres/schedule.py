"""Chores that recur once for the whole deployment, however many processes it has."""

from infra.postgres.database import Queries


async def claim_if_due(db: Queries, chore: str, every_seconds: float) -> bool:
    return bool(
        await db.execute(
            """INSERT INTO schedule (chore) VALUES (%s)
               ON CONFLICT (chore) DO UPDATE SET last_at = now()
                   WHERE schedule.last_at <= now() - make_interval(secs => %s)""",
            [chore, every_seconds],
        )
    )
