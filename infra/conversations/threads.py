"""Threads: their ids, and the row that everything else in a conversation hangs off."""

import re
from dataclasses import dataclass
from datetime import datetime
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

    @classmethod
    def named(cls, text: str) -> Self | None:
        """From what a person gives: a thread's id, or the link to any message in it."""
        if re.fullmatch(r"\w+:[\w.]+", text):
            return cls.from_id(text)
        if link := re.search(r"/archives/(\w+)/p(\d+)(\d{6})", text):
            parent = re.search(r"thread_ts=([\d.]+)", text)
            return cls(link[1], parent[1] if parent else f"{link[2]}.{link[3]}")
        return None

    @property
    def id(self) -> str:
        return f"{self.channel}:{self.ts}"


async def note_aside(db: Queries, thread_id: str, at: datetime) -> None:
    query = "UPDATE threads SET aside_at = greatest(aside_at, %s) WHERE id = %s"
    await db.execute(query, [at, thread_id])


async def touch(db: Queries, *thread_ids: str) -> None:
    """Create threads or mark them active. Their rows stay locked until the transaction ends."""
    await db.execute(
        """INSERT INTO threads (id) SELECT unnest(%s::text[])
           ON CONFLICT (id) DO UPDATE SET active_at = now()""",
        # Taking locks in one order rules out a deadlock.
        [sorted({*thread_ids})],
    )
