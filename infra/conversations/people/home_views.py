"""Who has the list of requests open on their Home tab, and whether it still shows what is."""

from dataclasses import dataclass
from typing import LiteralString

from infra.postgres.database import Queries

# Slack does not say when a tab is closed.
FOLLOWED_HOURS = 8

# Who is in a group is not known here, so a group's request may concern anyone.
_CURRENT: LiteralString = """md5(array_to_string(ARRAY(
    SELECT concat(id, confirmed, revision, voters, quorum) FROM approvals
    WHERE decision IS NULL AND (member = ANY(approvers || asker) OR approvers::text ~ '[{,]S')
    UNION ALL SELECT id FROM grants WHERE expires_at > now() AND member = ANY(granters || asker)
    UNION ALL SELECT server FROM connections own WHERE own.member = viewer.member
    UNION ALL SELECT id FROM handoffs
    WHERE state = 'open' AND (member = ANY(experts) OR experts::text ~ '[{,]S')
    ORDER BY 1), ','))"""


@dataclass(frozen=True)
class HomeView:
    member: str
    page: str
    hash: str | None


async def follow(db: Queries, member: str, page: str) -> None:
    """Call it before the page is drawn, so that no change falls between the two."""
    await db.execute(
        f"""INSERT INTO home_views (member, page, shown)
            SELECT member, %s, {_CURRENT} FROM (SELECT %s::text AS member) viewer
            ON CONFLICT (member) DO UPDATE SET page = excluded.page, shown = excluded.shown,
                opened_at = now(), drawn_at = now(), hash = NULL""",
        [page, member],
    )


async def unfollow(db: Queries, member: str) -> None:
    await db.execute("DELETE FROM home_views WHERE member = %s", [member])


async def note_drawn(db: Queries, view: HomeView, hash: str) -> None:
    await db.execute(
        "UPDATE home_views SET hash = %s WHERE member = %s AND hash IS NOT DISTINCT FROM %s",
        [hash, view.member, view.hash],
    )


async def note_failed(db: Queries, member: str) -> None:
    await db.execute("UPDATE home_views SET shown = '' WHERE member = %s", [member])


async def take_outdated(db: Queries) -> HomeView | None:
    """The one that was drawn longest ago."""
    return await db.one(
        HomeView,
        f"""UPDATE home_views viewer SET shown = {_CURRENT}, drawn_at = now()
            WHERE member = ANY(ARRAY(
                SELECT member FROM home_views viewer
                WHERE opened_at > now() - make_interval(hours => %s) AND hash IS NOT NULL
                  AND shown <> {_CURRENT}
                ORDER BY drawn_at LIMIT 1 FOR UPDATE SKIP LOCKED))
            RETURNING member, page, hash""",
        [FOLLOWED_HOURS],
    )
