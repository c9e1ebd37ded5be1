"""A grant lets one person use one MCP tool in one thread without a card, for a while."""

import json
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from infra.approvals.schema import as_json
from infra.approvals.types import ToolSpec
from infra.conversations import audit
from infra.conversations.threads import Thread
from infra.postgres.database import Queries

LONGEST_SECONDS = 86_400


class Terms(BaseModel, frozen=True):
    seconds: int = Field(gt=0, le=LONGEST_SECONDS)
    free: list[str]
    """The arguments that may have any value."""
    pinned: dict[str, Any]
    """All the others. One that is not here may not be given at all."""

    def cover(self, text: str) -> bool:
        rest = {name: value for name, value in json.loads(text).items() if name not in self.free}
        # To Python, True equals 1.
        return json.dumps(rest, sort_keys=True) == json.dumps(self.pinned, sort_keys=True)


class Grant(BaseModel, frozen=True):
    id: str
    """That of the card on which it was approved."""
    thread_id: str
    asker: str
    private: bool
    spec: ToolSpec
    terms: Terms
    granters: list[str]
    documents: list[str]
    """What the pinned values may have been drawn from."""
    expires_at: datetime

    @property
    def channel(self) -> str:
        return Thread.from_id(self.thread_id).channel

    def covers(self, asker: str, spec: ToolSpec, text: str) -> bool:
        is_grantable = spec.is_defined_as(self.spec) and spec.grantable
        return asker == self.asker and is_grantable and self.terms.cover(text)


async def give(tx: Queries, approval_id: str) -> None:
    """Copy the grant from a call that has just been approved with it."""
    [grant] = await tx.all(
        Grant,
        """INSERT INTO grants (id, thread_id, asker, private, spec, terms, granters, quorum,
                               documents, expires_at)
           SELECT card_id, thread_id, asker, private, spec, grant_terms, voters, quorum,
                  ARRAY(SELECT jsonb_array_elements_text(nullif(request -> 'documents', 'null'))),
                  now() + make_interval(secs => (grant_terms ->> 'seconds')::int)
           FROM approvals WHERE id = %s AND decision IN ('approve', 'edit')
           RETURNING *""",
        [approval_id],
    )
    text = as_json({"to": grant.asker, "by": grant.granters, **grant.terms.model_dump()})
    await _record(tx, grant, "granted", grant.granters[-1], text)


async def live(db: Queries, thread_id: str | None = None) -> list[Grant]:
    """A thread's grants, or all, that have neither ended nor expired."""
    return await db.all(
        Grant,
        """SELECT * FROM grants WHERE expires_at > now() AND thread_id = coalesce(%s, thread_id)
           ORDER BY expires_at""",
        [thread_id],
    )


async def get(db: Queries, id: str) -> Grant | None:
    """Within a transaction, it cannot be ended until that is over."""
    query = "SELECT * FROM grants WHERE id = %s AND expires_at > now() FOR SHARE"
    return await db.one(Grant, query, [id])


async def end(db: Queries, grant: Grant, reason: str, *, by: str) -> None:
    """Only the audit record keeps a grant that has ended."""
    async with db.transaction() as tx:
        if await tx.execute("DELETE FROM grants WHERE id = %s", [grant.id]):
            await _record(tx, grant, "grant ended", by, reason)


async def end_all(db: Queries, thread_id: str | None, reason: str, *, by: str) -> None:
    for grant in await live(db, thread_id):
        await end(db, grant, reason, by=by)


async def forget_expired(db: Queries) -> None:
    await db.execute("DELETE FROM grants WHERE expires_at <= now()")


async def _record(tx: Queries, grant: Grant, event: str, actor: str, text: str) -> None:
    await audit.record(
        tx,
        event,
        actor=actor,
        action=grant.spec.name,
        subject=grant.id,
        thread_id=grant.thread_id,
        text=text,
    )
