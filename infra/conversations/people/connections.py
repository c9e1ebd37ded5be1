"""Which services a person has connected their own account of. The tokens are in the vault."""

from infra.conversations import audit
from infra.postgres.database import Queries

_REFERENCE = "account:"


def account_reference(server: str) -> str:
    """Marks text that draws on a person's own account. Only their direct messages hold any."""
    return f"{_REFERENCE}{server}"


def is_account(reference: str) -> bool:
    return reference.startswith(_REFERENCE)


async def of(db: Queries, member: str) -> list[str]:
    return await db.values("SELECT server FROM connections WHERE member = %s ORDER BY 1", [member])


async def add(db: Queries, member: str, server: str) -> None:
    async with db.transaction() as tx:
        query = "INSERT INTO connections (member, server) VALUES (%s, %s) ON CONFLICT DO NOTHING"
        await tx.execute(query, [member, server])
        await audit.record(tx, "connected", actor=member, action=f"{server}.*", subject=member)


async def remove(db: Queries, member: str, server: str, *, by: str) -> None:
    async with db.transaction() as tx:
        query = "DELETE FROM connections WHERE member = %s AND server = %s"
        if await tx.execute(query, [member, server]):
            await audit.record(tx, "disconnected", actor=by, action=f"{server}.*", subject=member)


async def forget(db: Queries, member: str | None) -> None:
    """Drop a person's accounts and tokens, or with None everyone's. Nothing is revoked."""
    await db.execute(
        """WITH tokens AS (DELETE FROM vault WHERE member = coalesce(%(member)s, member))
           DELETE FROM connections WHERE member = coalesce(%(member)s, member)""",
        {"member": member},
    )


async def forget_expired(db: Queries) -> None:
    await db.execute("DELETE FROM vault WHERE expires_at <= now()")
