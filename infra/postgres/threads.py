"""Threads: their ids, and the row that everything else in a conversation hangs off."""

from dataclasses import dataclass
from typing import Self

from infra.postgres.database import Queries

TERMINAL = "terminal"


@dataclass(frozen=True)
class Thread:
    channel: str
    ts: str

    @classmethod
    def from_id(cls, thread_id: str) -> Self:
        channel, _, ts = thread_id.partition(":")
        return cls(channel, ts)

    @property
    def id(self) -> str:
        return f"{self.channel}:{self.ts}"


async def touch(db: Queries, thread_id: str) -> None:
    """Create the thread or mark it active. Its row stays locked until the transaction ends."""
    await db.execute(
        "INSERT INTO threads (id) VALUES (%s) ON CONFLICT (id) DO UPDATE SET active_at = now()",
        [thread_id],
    )
