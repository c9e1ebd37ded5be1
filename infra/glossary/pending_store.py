"""Words that no stage could settle, which wait for an admin."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from infra.conversations.posts import buttons
from infra.errors import VouchError
from infra.glossary import store
from infra.glossary.csv_file import Rejected, Row
from infra.glossary.lexicon import Lexicon
from infra.glossary.merging import merged
from infra.glossary.spelling import key_of, split_aliases, tidy
from infra.glossary.types import Candidate, Entry, NamingRules
from infra.postgres.database import Queries
from infra.text.catalogue import mark


class AlreadyDecided(VouchError):
    def __init__(self) -> None:
        super().__init__(mark("Someone has already decided on this word."))


class Pending(BaseModel, frozen=True):
    id: int
    word: str
    candidates: list[Candidate]
    times_asked: int
    asked_at: datetime


async def add(db: Queries, word: str, candidates: Sequence[Candidate]) -> None:
    await db.execute(
        """INSERT INTO glossary_pending (key, word, candidates) VALUES (%s, %s, %s)
           ON CONFLICT (key) DO UPDATE
           SET candidates = excluded.candidates, times_asked = glossary_pending.times_asked + 1""",
        [key_of(word), word, Jsonb([candidate.model_dump() for candidate in candidates])],
    )


async def pending(db: Queries) -> list[Pending]:
    """The most asked first."""
    return await db.all(
        Pending,
        "SELECT * FROM glossary_pending ORDER BY times_asked DESC, id",
    )


async def get(db: Queries, id: int) -> Pending:
    if word := await db.one(Pending, "SELECT * FROM glossary_pending WHERE id = %s", [id]):
        return word
    raise AlreadyDecided


async def dismiss(db: Queries, id: int) -> Pending:
    if word := await db.one(
        Pending, "DELETE FROM glossary_pending WHERE id = %s RETURNING *", [id]
    ):
        return word
    raise AlreadyDecided


async def approve(
    db: Queries, id: int, term: str, rules: NamingRules, meaning: str = "", *, by: str | None = None
) -> Entry:
    """Make the word an alias of `term`, which is created if the glossary lacks it.

    A term that has a meaning keeps it. `by` is who does it, for the audit record.
    """
    async with store.editing(db) as tx:
        word = (await dismiss(tx, id)).word
        old = await store.entries(tx)
        known = (await asyncio.to_thread(Lexicon, old)).exact(term)
        term = known.entry.term if known else tidy(term)
        meaning = "" if known and known.entry.meaning else meaning
        row = Row(1, term, tidy(meaning), [" ".join(split_aliases(word))], internal=None)
        try:
            new = await asyncio.to_thread(merged, old, [row], rules)
        except Rejected as error:
            raise VouchError(
                "That cannot be a rule: {problem}.", problem=error.problems[0][1]
            ) from error
        await store.save(tx, old, new)
        if by:
            await store.record(tx, "added", by, f"{word} → {term}", {*old} - {*new})
    return next(entry for entry in new if entry.term == term)


async def find(db: Queries, word: str) -> Pending | None:
    return await db.one(Pending, "SELECT * FROM glossary_pending WHERE key = %s", [key_of(word)])


async def note_notice(db: Queries, id: int, channel: str, ts: str) -> None:
    """Remember a message that asks an admin about the word."""
    await db.execute(
        """INSERT INTO glossary_notices (word_id, channel, ts)
           VALUES ((SELECT id FROM glossary_pending WHERE id = %s), %s, %s)""",
        [id, channel, ts],
    )


async def retire_notices(db: Queries) -> None:
    """Have the buttons taken off the messages about words that wait no longer."""
    async with db.transaction() as tx:
        query = "DELETE FROM glossary_notices WHERE word_id IS NULL RETURNING channel, ts"
        for notice in await tx.all(dict, query):
            await buttons.retire(tx, **notice)
