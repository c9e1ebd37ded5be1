"""What was made of each file in a thread: its text, its stored bytes, or why there is neither."""

from collections.abc import Sequence
from typing import Any

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from infra import limits
from infra.conversations.files import File
from infra.postgres.database import Queries
from infra.text.catalogue import StoredText, mark

_DELETED = mark("it was deleted")


class StoredAttachment(BaseModel, frozen=True):
    thread_id: str
    id: str
    turn_id: str
    """The turn that read it."""
    message_id: str
    owner: str
    """Whose quota it counts towards."""
    name: str
    link: str | None = None
    size: int = 0
    """0 where nothing of it is kept."""
    file: File | None = None
    parts: list[tuple[str, str]] = []
    """Its text, as places and passages."""
    length: int = 0
    """The characters in `parts`."""
    picture_type: str = ""
    """The media type, if it is kept for a model to look at."""
    problem: StoredText = ""
    """Why it was not read, or with `parts`, what of it was not."""

    @property
    def usable_file(self) -> File | None:
        """What a program may be given from now on."""
        return None if self.problem == _DELETED else self.file


async def put(db: Queries, attachment: StoredAttachment) -> None:
    """Store it as the thread's newest, in place of an earlier try at the same file."""
    async with db.transaction() as tx:
        await tx.execute(
            "DELETE FROM attachments WHERE thread_id = %s AND id = %s",
            [attachment.thread_id, attachment.id],
        )
        await tx.execute(
            """INSERT INTO attachments SELECT * FROM jsonb_populate_record(
                   NULL::attachments, %s || jsonb_build_object('added_at', clock_timestamp()))""",
            [Jsonb(attachment.model_dump(mode="json"))],
        )


async def of_thread(db: Queries, thread_id: str) -> list[StoredAttachment]:
    """Oldest first. Past the limit on a thread's text, the older ones come without their parts."""
    rows: list[dict[str, Any]] = await db.all(
        dict,
        """SELECT thread_id, id, turn_id, message_id, owner, name, link, size, file, length,
                  picture_type, problem,
                  CASE WHEN sum(length) OVER (ORDER BY added_at DESC) <= %s THEN parts ELSE '[]'
                  END AS parts
           FROM attachments WHERE thread_id = %s ORDER BY added_at""",
        [limits.ATTACHMENT_TEXT_LENGTH, thread_id],
    )
    return [StoredAttachment(**row) for row in rows]


async def bytes_kept_for(db: Queries, owner: str) -> int:
    query = "SELECT coalesce(sum(size), 0) FROM attachments WHERE owner = %s AND problem <> %s"
    return int(await db.value(query, [owner, Jsonb(_DELETED)]))


async def retract(db: Queries, message_id: str, but: Sequence[str] = ()) -> None:
    """Remove the text and the bytes of a message's deleted files."""
    async with db.transaction() as tx:
        # A retry, or the same question in a direct message, reads them under an id of its own.
        file_ids = await tx.values(
            """UPDATE attachments a SET parts = '[]', length = 0, picture_type = '',
                   problem = %(deleted)s, file = file - 'preview'
               WHERE id <> ALL(%(but)s) AND (thread_id, id) IN (
                   SELECT thread_id, id FROM attachments WHERE message_id = %(message)s
                   UNION ALL
                   SELECT threads.id, own ->> 'id'
                   FROM inbox JOIN threads ON thread_id IN (threads.id, origin),
                        jsonb_array_elements(inbox.attachments) own
                   WHERE inbox.id = %(message)s)
               RETURNING file ->> 'id'""",
            {"deleted": Jsonb(_DELETED), "message": message_id, "but": [*but]},
        )
        if file_ids:
            # The same file, sent twice, has one id.
            await tx.execute(
                """DELETE FROM files WHERE id = ANY(%s) AND NOT EXISTS (
                       SELECT FROM attachments a WHERE a.thread_id = files.thread_id
                         AND file ->> 'id' = files.id AND problem <> %s)""",
                [file_ids, Jsonb(_DELETED)],
            )
