"""Who is who: Slack's accounts with their emails, and the names that admins have matched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from infra.config.settings import Settings
from infra.knowledge.access import groups
from infra.knowledge.sources.connectors.slack.client import is_outsider, listed, open_api
from infra.knowledge.store.state import lock_index
from infra.postgres.database import Queries
from infra.text import storable

_SLACKBOT = "USLACKBOT"


@dataclass(frozen=True)
class Account:
    id: str
    is_member: bool
    """An active person of this company, and no guest."""
    email: str | None
    updated: int

    @classmethod
    def of(cls, user: Mapping[str, Any], team_id: str, enterprise_id: str | None) -> Self:
        """From Slack's user object. Anybody can type an address, so only a confirmed one counts."""
        is_person = not (user.get("deleted") or user.get("is_bot") or user["id"] == _SLACKBOT)
        is_member = is_person and not is_outsider(user, team_id, enterprise_id)
        # Whoever has been invited and has never signed in reads nothing yet.
        is_member &= not user.get("is_invited_user")
        email = (user.get("profile") or {}).get("email")
        has_email = is_member and email and user.get("is_email_confirmed") is not False
        email = storable(str(email)).lower() if has_email else None
        return cls(user["id"], is_member, email, user.get("updated") or 0)


async def note(db: Queries, accounts: Sequence[Account]) -> None:
    """Store what Slack has said of these accounts, unless it has said something newer."""
    columns = {name: [getattr(each, name) for each in accounts] for name in Account.__annotations__}
    news = await db.all(
        dict,
        """SELECT new.*, (new.is_member, new.email) IS DISTINCT FROM
                         (coalesce(old.is_member, false), old.email) AS matters
           FROM unnest(%(id)b::text[], %(is_member)b::boolean[], %(email)b::text[],
                       %(updated)b::bigint[]) AS new (id, is_member, email, updated)
           LEFT JOIN knowledge_people old USING (id)
           WHERE EXISTS (SELECT FROM knowledge_sources WHERE mirror)
             AND new.updated >= coalesce(old.updated, 0)
             AND (new.is_member, new.email, new.updated, true) IS DISTINCT FROM
                 (old.is_member, old.email, old.updated, old.seen_at > now() - interval '1 h')""",
        columns,
    )
    if not news:
        return
    async with db.transaction() as transaction:
        if matters := any(row["matters"] for row in news):
            await lock_index(transaction)
        await transaction.execute(
            """INSERT INTO knowledge_people AS old (id, is_member, email, updated)
               SELECT DISTINCT ON (id) *
               FROM unnest(%(id)b::text[], %(is_member)b::boolean[], %(email)b::text[],
                           %(updated)b::bigint[]) AS new (id, is_member, email, updated)
               ORDER BY id, updated DESC
               ON CONFLICT (id) DO UPDATE
               SET (is_member, email, updated, seen_at)
                 = (excluded.is_member, excluded.email, excluded.updated, now())
               WHERE excluded.updated >= old.updated""",
            {name: [row[name] for row in news] for name in columns},
        )
        if matters:
            await groups.find_company(transaction)


async def list_all(db: Queries, settings: Settings) -> None:
    """Slack allows twenty pages a minute, so sources whose syncs fall together share a listing."""
    if await db.value("SELECT people_listed_at > now() - interval '2 min' FROM knowledge_index"):
        return
    async with open_api(settings, None) as api:
        me = await api.json("auth.test")
        users = listed(api, "users.list", "members", team_id=me["team_id"])
        accounts = [Account.of(u, me["team_id"], me.get("enterprise_id")) async for u in users]
    # Those of the company's other workspaces are not listed, and are seen only when they ask.
    await db.execute("DELETE FROM knowledge_people WHERE seen_at < now() - interval '1 day'")
    await note(db, accounts)
    await db.execute("UPDATE knowledge_index SET people_listed_at = now()")


async def has_emails(db: Queries) -> bool:
    """Without its scope, Slack leaves them out and says nothing."""
    return bool(await db.value("SELECT true FROM knowledge_people WHERE email IS NOT NULL LIMIT 1"))


async def account_of(db: Queries, id: str) -> Account | None:
    query = "SELECT id, is_member, email, updated FROM knowledge_people WHERE id = %s"
    return await db.one(Account, query, [id])


async def match(db: Queries, person: str, name: str, *, undo: bool) -> bool:
    """Let a person go by an address or an account's id, and say whether that changed anything."""
    async with db.transaction() as transaction:
        await lock_index(transaction)
        changed = await transaction.execute(
            "DELETE FROM knowledge_matches WHERE person = %s AND name = %s"
            if undo
            else "INSERT INTO knowledge_matches VALUES (%s, %s) ON CONFLICT DO NOTHING",
            [person, storable(name).lower()],
        )
        await groups.find_company(transaction)
    return bool(changed)


async def matches(db: Queries) -> list[tuple[str, str]]:
    """Each person and name."""
    rows = await db.all(dict, "SELECT person, name FROM knowledge_matches ORDER BY person, name")
    return [(row["person"], row["name"]) for row in rows]
