"""Attachments and the files that programs write. Checkpoints hold only their ids."""

import asyncio
import hashlib
from pathlib import PurePath

from pydantic import BaseModel

from infra.errors import VouchError
from infra.postgres.database import Queries
from infra.text.decoding import decode

_TEXT_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".json", ".jsonl", ".md", ".log", ".xml", ".yaml", ".yml", ".toml"),
    *(".py", ".js", ".ts", ".java", ".go", ".sql", ".sh", ".ini", ".diff"),
}
_PREVIEW_LENGTH = 600


class File(BaseModel, frozen=True):
    """A file that Postgres holds: a message's attachment, or something that a program wrote."""

    id: str
    name: str
    size: int
    preview: str = ""
    """The start of a text file, so that a model can see a CSV's columns."""


class FileDeleted(VouchError):
    pass


async def store(db: Queries, thread_id: str, name: str, content: bytes, preview: str = "") -> File:
    """The id is a digest, so approving a card approves these very bytes."""
    digest = hashlib.sha256(f"{thread_id}\0{name}\0".encode())
    digest.update(content)
    id = digest.hexdigest()
    await db.execute(
        """INSERT INTO files (id, thread_id, name, content) VALUES (%s, %s, %s, %s)
           ON CONFLICT DO NOTHING""",
        [id, thread_id, name, content],
    )
    return File(id=id, name=name, size=len(content), preview=preview)


async def load(db: Queries, thread_id: str, id: str) -> tuple[str, bytes]:
    query = "SELECT name, content FROM files WHERE thread_id = %s AND id = %s"
    if not (row := await db.one(dict, query, [thread_id, id])):
        raise FileDeleted("A file that it needs has been deleted.")
    return row["name"], row["content"]


def is_text(name: str) -> bool:
    return PurePath(name).suffix.lower() in _TEXT_SUFFIXES


async def store_attachment(db: Queries, thread_id: str, name: str, content: bytes) -> File:
    # Only the whole of a file shows its encoding, and a cut could split a character.
    preview = (await asyncio.to_thread(decode, content))[:_PREVIEW_LENGTH] if is_text(name) else ""
    return await store(db, thread_id, name, content, preview)
