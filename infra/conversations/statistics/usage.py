"""What turns cost, and how much of their limits people have used."""

from dataclasses import dataclass
from datetime import datetime

from infra.postgres.database import Queries


@dataclass
class Cost:
    calls: int = 0
    tokens: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Load:
    questions_in_hour: int
    open_cards: int
    tokens_today: int


async def record(db: Queries, turn_id: str | None, cost: Cost) -> None:
    """Add to the day's tokens, and to the inbox row where there is one."""
    await db.execute(
        """WITH turn AS (
               UPDATE inbox SET calls = calls + %(calls)s, tokens = tokens + %(tokens)s,
                                seconds = seconds + %(seconds)s
               WHERE id = %(id)s)
           INSERT INTO daily_usage SELECT (now() AT TIME ZONE 'UTC')::date, %(tokens)s
               WHERE %(tokens)s > 0
           ON CONFLICT (day) DO UPDATE SET tokens = daily_usage.tokens + excluded.tokens""",
        {"id": turn_id, **vars(cost)},
    )


async def tokens_today(db: Queries) -> int:
    query = "SELECT tokens FROM daily_usage WHERE day = (now() AT TIME ZONE 'UTC')::date"
    return int(await db.value(query) or 0)


async def load_of(db: Queries, member: str, asked_at: datetime) -> Load:
    """Counts the questions before the one asked then, however long it has been queued."""
    [load] = await db.all(
        Load,
        """SELECT
               (SELECT count(*) FROM inbox WHERE author = %(member)s AND state <> 'overheard'
                  AND received_at >= %(at)s - interval '1 hour' AND received_at < %(at)s
                  AND coalesce(outcome, '') NOT IN ('refused', 'moved')
                  AND kind <> 'uncalled') AS questions_in_hour,
               (SELECT count(DISTINCT card_id) FROM approvals
                WHERE asker = %(member)s AND decision IS NULL) AS open_cards,
               coalesce((SELECT tokens FROM daily_usage
                         WHERE day = (now() AT TIME ZONE 'UTC')::date), 0) AS tokens_today""",
        {"member": member, "at": asked_at},
    )
    return load
