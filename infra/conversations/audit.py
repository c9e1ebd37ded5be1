"""The append-only record. An entry is written in the transaction of its change.

It keeps the text of a request that approvers were shown or that ran, and else only a digest.
"""

import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime

from infra.postgres.database import Queries

SYSTEM = "vouch"
_PAGE = 1_000


@dataclass(frozen=True)
class AuditEntry:
    id: int
    at: datetime
    event: str
    actor: str
    action: str
    """The tool that was asked for, or the part of Vouch that an admin changed."""
    subject: str
    thread_id: str
    text: str


async def record(
    tx: Queries,
    event: str,
    *,
    actor: str,
    action: str,
    subject: str = "",
    thread_id: str = "",
    text: str = "",
) -> None:
    await tx.execute(
        """INSERT INTO audit (event, actor, action, subject, thread_id, text)
           VALUES (%s, %s, %s, %s, %s, %s)""",
        [event, actor, action, subject, thread_id, text],
    )


def digest(text: str) -> str:
    """As `audit_digest` in the database."""
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


async def forget_unrun(tx: Queries, *, asker: str = "", thread_id: str = "") -> None:
    """Keep only digests of that person's or that thread's requests that never ran."""
    await tx.execute(
        """UPDATE audit SET text = audit_digest(text) WHERE id IN (
               SELECT id FROM audit_of_unrun_requests WHERE asker = %s OR thread_id = %s)""",
        [asker, thread_id],
    )


async def entries(
    db: Queries,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    actor: str | None = None,
    action: str | None = None,
) -> AsyncIterator[AuditEntry]:
    """Oldest first. `action` matches an entry's action or its event."""
    params = {"since": since, "until": until, "actor": actor, "action": action, "after": 0}
    while page := await db.all(
        AuditEntry,
        """SELECT * FROM audit WHERE id > %(after)s
             AND at >= coalesce(%(since)s, '-infinity'::timestamptz)
             AND at < coalesce(%(until)s, 'infinity'::timestamptz)
             AND actor = coalesce(%(actor)s, actor)
             AND coalesce(%(action)s, action) IN (action, event)
           ORDER BY id LIMIT %(page)s""",
        {**params, "page": _PAGE},
    ):
        for entry in page:
            yield entry
        params["after"] = page[-1].id
