"""The services' groups and accounts, and who is in each. Writers hold the index's lock."""

from collections.abc import Collection
from datetime import datetime, timedelta

from infra.knowledge.sources.rights import Group
from infra.knowledge.store.state import lock_index
from infra.postgres.database import Queries
from infra.text import storable

# A group that is as it was is written again only this often. `live_groups` allows for that.
_CONFIRMED_EVERY = timedelta(hours=1)
_ACCOUNTS_ASKED_EVERY = timedelta(hours=12)


async def store(transaction: Queries, groups: Collection[Group], as_of: datetime) -> None:
    """Write what differs. A group of which something later is known stays as it is."""
    rows = await transaction.all(
        dict,
        """SELECT principal, label, kind, is_known, expires, synced_at,
                  ARRAY(SELECT member FROM knowledge_members m
                        WHERE m.principal = g.principal) AS members
           FROM knowledge_groups g WHERE principal IN (SELECT unnest(%b::text[]))""",
        [[group.principal for group in groups]],
    )
    stored = {row["principal"]: row for row in rows}
    written, joined, left = [], [], []
    for group in groups:
        old = stored.get(group.principal)
        if old and old["synced_at"] > as_of:
            continue
        before, now = {*(old["members"] if old else ())}, group.members or frozenset()
        joined += [(group.principal, member) for member in now - before]
        left += [(group.principal, member) for member in before - now]
        facts = storable(group.label), group.kind, group.members is not None, group.expires
        if (
            not old
            or before != now
            or facts != (old["label"], old["kind"], old["is_known"], old["expires"])
            or old["synced_at"] < as_of - _CONFIRMED_EVERY
        ):
            written.append((group.principal, *facts))
    if written:
        await transaction.execute(
            """INSERT INTO knowledge_groups (principal, label, kind, is_known, expires, synced_at)
               SELECT *, %s FROM unnest(%b::text[], %b::text[], %b::text[], %b::boolean[],
                                        %s::timestamptz[]) ON CONFLICT (principal) DO UPDATE
               SET (label, kind, is_known, expires, synced_at) = (excluded.label, excluded.kind,
                    excluded.is_known, excluded.expires, excluded.synced_at)""",
            [as_of, *map(list, zip(*written, strict=True))],
        )
    if left:
        await transaction.execute(
            """DELETE FROM knowledge_members
               WHERE (principal, member) IN (SELECT * FROM unnest(%b::text[], %b::text[]))""",
            [*map(list, zip(*left, strict=True))],
        )
    if joined:
        await transaction.execute(
            "INSERT INTO knowledge_members SELECT * FROM unnest(%b::text[], %b::text[])",
            [*map(list, zip(*joined, strict=True))],
        )
    await find_company(transaction)


async def take_out(db: Queries, principal: str, member: str) -> None:
    """For an event. A listing that began before it cannot put the member back."""
    async with db.transaction() as transaction:
        await lock_index(transaction)
        await transaction.execute(
            """WITH touched AS (UPDATE knowledge_groups SET synced_at = clock_timestamp()
                                WHERE principal = %(principal)s)
               DELETE FROM knowledge_members
               WHERE principal = %(principal)s AND member = %(who)s""",
            {"principal": principal, "who": member},
        )


async def recent_accounts(db: Queries) -> set[str]:
    query = """SELECT principal FROM knowledge_groups g
               WHERE kind = 'account' AND synced_at > now() - %s::interval
                 AND EXISTS (SELECT FROM knowledge_members m WHERE m.principal = g.principal)"""
    return {*await db.values(query, [_ACCOUNTS_ASKED_EVERY])}


async def find_company(transaction: Queries) -> None:
    """Mark the groups that stand for the whole company.

    Whoever joins a channel later reads its history. So it is not enough that a group happens to
    hold everyone today: newcomers must join it unasked.
    """
    await transaction.execute(
        """WITH RECURSIVE inside (top, principal) AS (
               SELECT principal, principal FROM knowledge_groups WHERE kind = 'default'
               UNION SELECT top, member FROM inside JOIN knowledge_members USING (principal)
           ), whole AS (
               SELECT top FROM inside JOIN own_principals USING (principal) GROUP BY top
               HAVING count(DISTINCT person) = (SELECT count(*) FROM knowledge_people
                                                WHERE is_member))
           UPDATE knowledge_groups SET is_company = NOT is_company
           WHERE (kind = 'default' OR is_company)
             AND is_company <> (principal IN (SELECT top FROM whole))"""
    )
