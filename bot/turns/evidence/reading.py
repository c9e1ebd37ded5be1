"""From a file's bytes to what a turn can use, for Slack and the terminal alike."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from graphs.state.thread import Attachment, Part, Picture, ThreadContent, Unread
from infra import limits
from infra.conversations import attachments, files
from infra.conversations.attachments import StoredAttachment
from infra.knowledge.indexing.splitting import split_markdown
from infra.llm.models import Models
from infra.postgres.database import Queries
from infra.readers import Reader, is_supported
from infra.readers.document import Document, Unreadable
from infra.text.catalogue import joined, mark
from infra.text.decoding import decode

# Less than the indexer's reader gets, since somebody waits, and the bot's memory is shared.
READ_SECONDS = 60
# A scan gets the time above for each page, and this in all.
TOTAL_SECONDS = 180
READ_MEMORY_BYTES = 384 * limits.MEGABYTE
_PICTURE_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"WEBP": "image/webp",
}


@dataclass(frozen=True)
class Uses:
    """What can be done with a file here, besides reading its text."""

    programs: bool
    models: Models | None
    model: str | None = None

    async def takes_pictures(self) -> bool:
        """The checker must see what the writer saw, so both have to."""
        if not self.models:
            return False
        writer = self.models.writer(self.model)
        return await writer.takes_pictures() and await self.models.fast.takes_pictures()


def open_reader() -> Reader:
    return Reader(READ_SECONDS, READ_MEMORY_BYTES)


async def examine(
    reader: Reader, file: StoredAttachment, content: bytes, uses: Uses
) -> StoredAttachment:
    """The record with the file's text, or with why it has none."""
    picture_type = _picture_type(content)
    if picture_type and len(content) <= limits.PICTURE_BYTES and await uses.takes_pictures():
        file = file.model_copy(update={"picture_type": picture_type})
    else:
        file = await _with_text(reader, file, content)
        if picture_type:
            # Its text may have been recognised, but nobody has looked at it.
            file = file.model_copy(update={"problem": _why_not_shown(len(content), uses)})
    return file


async def keep(db: Queries, file: StoredAttachment, content: bytes, uses: Uses) -> StoredAttachment:
    """Store an examined file, and its bytes only if something can use them."""
    async with db.transaction() as tx:
        stored = None
        if uses.programs or file.picture_type:
            stored = await files.store_attachment(tx, file.thread_id, file.name, content)
        size = len(content) if stored or file.parts else 0
        file = file.model_copy(update={"file": stored, "size": size})
        await attachments.put(tx, file)
    return file


async def content_of(
    db: Queries, stored: Sequence[StoredAttachment], new: set[str], uses: Uses
) -> ThreadContent:
    """A thread's files as the graph gets them. A later file replaces one of the same name."""
    read, pictures, unread = [], [], []
    room = limits.PICTURE_BYTES
    for file in reversed({each.name: each for each in stored}.values()):
        problem = file.problem
        if file.parts:
            parts = tuple(Part(*part) for part in file.parts)
            read.append(Attachment(file.name, file.link, parts, is_new=file.id in new))
        elif file.length:
            problem = mark("later files fill all that I read of one thread")
        elif file.picture_type and file.file:
            if file.size <= room and await uses.takes_pictures():
                room -= file.size
                _, content = await files.load(db, file.thread_id, file.file.id)
                data_url = f"data:{file.picture_type};base64,{base64.b64encode(content).decode()}"
                pictures.append(Picture(file.name, file.link, data_url))
            else:
                problem = _why_not_shown(limits.PICTURE_BYTES - room + file.size, uses)
        if problem:
            partly, runnable = bool(file.parts), bool(file.usable_file and uses.programs)
            unread.append(Unread(file.name, problem, partly, runnable, is_new=file.id in new))
    # The same file, sent twice, has one id.
    usable = {each.usable_file for each in stored}
    deleted = frozenset(each.file.id for each in stored if each.file and each.file not in usable)
    return ThreadContent((), (*read[::-1],), (*pictures[::-1],), (*unread[::-1],), deleted)


def _picture_type(content: bytes) -> str:
    """By its first bytes, since a provider refuses a whole request over one wrong type."""
    start = content[8:12] if content.startswith(b"RIFF") else content[:4]
    return next((type for mark, type in _PICTURE_TYPES.items() if start.startswith(mark)), "")


def _why_not_shown(size: int, uses: Uses) -> str:
    if not uses.models:
        return mark("it is a picture, and no model is set up to look at it")
    if size > limits.PICTURE_BYTES:
        return mark(
            "I look at {count} MB of pictures in a thread",
            count=limits.PICTURE_BYTES // limits.MEGABYTE,
        )
    return mark("it is a picture, and the model takes none")


async def _with_text(reader: Reader, file: StoredAttachment, content: bytes) -> StoredAttachment:
    name, most, is_cut = file.name, limits.ATTACHMENT_TEXT_LENGTH, False
    if files.is_text(name) and len(content) > most:
        content, is_cut = await asyncio.to_thread(_first_lines, content, most)
    # Logs and source code are not indexed as documents, but people attach them.
    if files.is_text(name) and not is_supported(name):
        name += ".txt"
    try:
        async with asyncio.timeout(TOTAL_SECONDS):
            document = await reader.read(name, content)
    except TimeoutError:
        late = mark("it takes over {count} seconds to read; send fewer pages", count=TOTAL_SECONDS)
        return file.model_copy(update={"problem": late})
    except Unreadable as reason:
        return file.model_copy(update={"problem": str(reason)})
    parts = await asyncio.to_thread(parts_of, document)
    lengths = [*accumulate(len(text) for _, text in parts)]
    fitting = sum(length <= most for length in lengths)
    problems = [document.warning]
    if is_cut or fitting < len(parts):
        problems.append(mark("I read its first {count:,} characters", count=most))
    return file.model_copy(
        update={
            "parts": parts[:fitting],
            "length": max(lengths[:fitting], default=0),
            "problem": joined("; ", problems),
        }
    )


def _first_lines(content: bytes, length: int) -> tuple[bytes, bool]:
    """A text's start, and whether there was more. Parsing the rest would only take memory."""
    text = decode(content)
    if len(text) <= length:
        return content, False
    return (text[:length].rpartition("\n")[0] or text[:length]).encode(), True


def parts_of(document: Document) -> list[tuple[str, str]]:
    return [
        (" › ".join(section.path), text)
        for section in document.sections
        for text in split_markdown(section.text, limits.PASSAGE_LENGTH)
    ]
