"""Answers that experts have saved. Each is a source of its own, which no reindex touches.

These functions write only to Postgres. A search finds what they wrote at once, in the log.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import LiteralString

from infra import limits
from infra.errors import VouchError
from infra.knowledge.indexing import documents
from infra.knowledge.indexing.documents import Record, Revision
from infra.knowledge.indexing.passages import passages_of
from infra.knowledge.store.source_audiences import channels_of, set_audience
from infra.knowledge.store.state import raise_version
from infra.knowledge.types import SAVED_PREFIX as NAME_PREFIX
from infra.knowledge.types import Audience
from infra.postgres.database import Queries
from infra.readers.document import Document, Section
from infra.text import clean, shorten
from infra.text.catalogue import mark
from infra.text.same_question import same_question

_PLACE_LENGTH = 300
_ANSWERS: LiteralString = """
    SELECT id, question, wordings, answer, author_id, author_name, channels, saved_at
    FROM saved_answers JOIN knowledge_sources USING (id)"""


class UnknownAnswer(VouchError):
    """No saved answer has that number."""


@dataclass(frozen=True)
class SavedAnswer:
    id: int
    question: str
    wordings: list[str]
    """Other ways to put the question. Askers are never shown them."""
    answer: str
    author_id: str
    author_name: str
    channels: list[str] | None
    """None means all members."""
    saved_at: datetime

    @property
    def revision(self) -> str:
        """Names it as it is now. A correction changes this, and keeps the id."""
        return f"{self.id}@{self.saved_at.timestamp():.6f}"

    def settles(self, question: str) -> bool:
        return any(same_question(question, own) for own in (self.question, *self.wordings))


async def save_answer(
    db: Queries,
    *,
    question: str,
    answer: str,
    author_id: str,
    author_name: str,
    audience: Audience,
    wordings: Sequence[str] = (),
) -> SavedAnswer:
    async with db.transaction() as transaction:
        await raise_version(transaction)
        id = await transaction.value(
            "INSERT INTO knowledge_sources (channels) VALUES (%s) RETURNING id",
            [channels_of(audience)],
        )
        return await _write(transaction, id, question, wordings, answer, author_id, author_name)


async def correct_answer(
    db: Queries,
    id: int,
    *,
    answer: str,
    author_id: str,
    author_name: str,
    question: str | None = None,
    wordings: Sequence[str] | None = None,
    audience: Audience | None = None,
) -> SavedAnswer:
    """Whoever corrects an answer becomes its author, as of today."""
    async with db.transaction() as transaction:
        old = await lock_answer(transaction, id)
        if audience is not None:
            await set_audience(transaction, id, audience)
        await transaction.execute("DELETE FROM saved_answers WHERE id = %s", [id])
        await transaction.execute("DELETE FROM knowledge_documents WHERE source_id = %s", [id])
        question = question or old.question
        wordings = old.wordings if wordings is None else wordings
        return await _write(transaction, id, question, wordings, answer, author_id, author_name)


async def remove_answer(db: Queries, id: int) -> SavedAnswer:
    async with db.transaction() as transaction:
        saved = await lock_answer(transaction, id)
        await transaction.execute("DELETE FROM knowledge_sources WHERE id = %s", [id])
        return saved


async def lock_answer(tx: Queries, id: int) -> SavedAnswer:
    """The answer, which nobody else can change until the transaction ends."""
    await raise_version(tx)
    return await get_answer(tx, id)


async def get_answer(db: Queries, id: int) -> SavedAnswer:
    saved = await db.one(SavedAnswer, _ANSWERS + " WHERE id = %s", [id])
    if saved is None:
        raise UnknownAnswer("There is no saved answer {id}. It may have been removed.", id=id)
    return saved


async def list_answers(db: Queries) -> list[SavedAnswer]:
    """Newest first, whatever their audience."""
    return await db.all(SavedAnswer, _ANSWERS + " ORDER BY saved_at DESC, id DESC")


async def _write(
    db: Queries,
    id: int,
    question: str,
    wordings: Sequence[str],
    answer: str,
    author_id: str,
    author_name: str,
) -> SavedAnswer:
    await db.execute(
        """INSERT INTO saved_answers (id, question, wordings, answer, author_id, author_name)
           VALUES (%s, %s, %s, %s, %s, %s)""",
        [
            id,
            _text(question, mark("question")),
            [*filter(None, (clean(each).strip() for each in wordings))],
            _text(answer, mark("answer")),
            author_id,
            clean(author_name),
        ],
    )
    saved = await get_answer(db, id)
    date = saved.saved_at.astimezone(UTC).date()
    title = f"Saved answer by {saved.author_name}, {date}"
    place = shorten(" ".join(saved.question.split()), _PLACE_LENGTH)
    passages = passages_of(Document(title, [Section((place,), saved.answer)]), link=None)
    name = f"{NAME_PREFIX}{id}"
    await documents.write(db, id, [Revision(Record(name, name, title=title, date=date), passages)])
    return saved


def _text(text: str, what: str) -> str:
    text = clean(text).strip()
    if not text:
        raise VouchError("The {what} is empty. Write it, then save again.", what=what)
    if len(text) > limits.QUESTION_LENGTH:
        raise VouchError(
            "The {what} is longer than {count:,} characters. Shorten it.",
            what=what,
            count=limits.QUESTION_LENGTH,
        )
    return text
