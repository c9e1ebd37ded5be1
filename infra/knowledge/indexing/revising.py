"""From a change that a source reports to what is to be stored, fetching no more than needed."""

import asyncio
from dataclasses import replace
from hashlib import sha256

from infra import readers
from infra.knowledge.indexing import masking, passages
from infra.knowledge.indexing.documents import Record, Revision
from infra.knowledge.sources.changes import Change, ChatThread, ContentDenied, ContentUnavailable
from infra.readers.document import Document, ReaderKilled, Unreadable
from infra.readers.outline import one_line
from infra.text import clean, storable

_AUTHOR_LENGTH = 200


def restated(change: Change, old: Record | None) -> Record:
    """The stored record, with what the source now says about the document."""
    channels = change.audience.channels
    return replace(
        old or Record(storable(change.id), ""),
        name=storable(change.name),
        link=change.link and storable(change.link),
        address=change.address and storable(change.address),
        channels=None if channels is None else list(channels),
        owner=storable(change.owner) if change.owner else old.owner if old else None,
    )


def is_stored(change: Change, old: Record | None) -> bool:
    return bool(old and old.version and old.version == _version_of(change))


async def revise(change: Change, old: Record | None, reader: readers.Reader) -> Revision:
    """Raises ContentUnavailable where the trouble may pass, so that the old text stays."""
    record = restated(change, old)
    version = _version_of(change)
    if version and version == record.version:
        return Revision(record)
    try:
        content = await change.content()
    except Unreadable as reason:
        # Rights can change while a version stays.
        kept = None if isinstance(reason, ContentDenied) else version
        return _unreadable(replace(record, version=kept, digest=""), reason)
    data = content if isinstance(content, bytes) else ascii(content).encode()
    digest = await asyncio.to_thread(_digest, change, data)
    if digest == record.digest:
        # Copying a file, or checking it out again, does not make it any newer.
        return Revision(replace(record, version=version, date=record.date or change.date))
    authors = dict(content.authors) if isinstance(content, ChatThread) else None
    checksum = (await asyncio.to_thread(sha256, data)).hexdigest()
    record = replace(record, version=version, digest=digest, authors=authors, checksum=checksum)
    try:
        document = await _read(reader, change.filename, content)
        document = replace(
            document, title=one_line(clean(change.title)) if change.title else document.title
        )
        document = await asyncio.to_thread(masking.masked, document)
        new = await asyncio.to_thread(passages.passages_of, document, change.link)
    except Unreadable as reason:
        return _unreadable(record, reason)
    date, title = document.date or change.date, storable(document.title)
    author = one_line(clean(document.author or change.author or ""))[:_AUTHOR_LENGTH] or None
    owner = record.owner if change.owner else document.owner
    record = replace(record, title=title, date=date, author=author, owner=owner)
    return Revision(replace(record, problem=None, warning=document.warning), new)


def _unreadable(record: Record, reason: Unreadable) -> Revision:
    return Revision(replace(record, problem=storable(str(reason)), warning=None), [])


async def _read(reader: readers.Reader, filename: str, content: bytes | Document) -> Document:
    if isinstance(content, Document):
        return content
    try:
        return await reader.read(filename, content)
    except ReaderKilled as reason:
        raise ContentUnavailable(str(reason)) from reason


def _version_of(change: Change) -> str | None:
    return change.version and _digest(change, ascii(change.version).encode())


def _digest(change: Change, data: bytes) -> str:
    """Of everything that decides what is stored for a document."""
    versions = readers.fingerprint(), masking.VERSION, passages.VERSION
    recipe = *versions, change.filename, change.link, change.title
    digest = sha256(ascii(recipe).encode())
    digest.update(data)
    return digest.hexdigest()
