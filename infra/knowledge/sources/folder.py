"""The files of a folder, one at a time."""

import asyncio
import os
import stat
import time
import unicodedata
from collections.abc import AsyncGenerator, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from infra import limits
from infra.knowledge.sources.changes import (
    Change,
    Complete,
    ContentDenied,
    ContentUnavailable,
    Event,
    Extent,
    Listing,
)
from infra.knowledge.sources.location import absolute_path
from infra.knowledge.sources.types import Skipped, SourceClosed, SourceUnavailable
from infra.readers.formats import TOO_LARGE, is_supported, why_unsupported
from infra.text.catalogue import mark
from infra.text.decoding import decode

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "node_modules", "lost+found"}
# A file that changed this recently could change again within one tick of its disk's clock.
_SETTLED_SECONDS = 2
_FILES_AT_ONCE = 50


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    # Resolved once, so that a link which is moved meanwhile cannot get past the guard.
    root = await asyncio.to_thread(absolute_path, listing.location)
    if listing.guard:
        await listing.guard.check_again(str(root))
    yield Extent(str(root), await asyncio.to_thread(_count, root))
    files = _files(Path(listing.location), root, listing.base_url)
    while some := await asyncio.to_thread(lambda: list(islice(files, _FILES_AT_ONCE))):
        for file in some:
            yield file
    yield Complete(certain=True)


def _count(root: Path) -> int:
    """About how many documents a walk will find."""
    total = 0
    for _, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not is_litter(name)]
        total += sum(is_supported(name) and not is_litter(name) for name in names)
    return total


def _files(location: Path, target: Path, base_url: str | None) -> Iterator[Change | Skipped]:
    """Each file, unread. `target` is where the location leads."""
    try:
        root = target.resolve(strict=True)
        children = _children(root) if root.is_dir() else None
    except (OSError, RuntimeError) as error:
        # A folder that is missing may be on a share that is not mounted yet.
        is_deleted = isinstance(error, FileNotFoundError) and is_supported(location.name)
        is_closed = is_deleted or isinstance(error, PermissionError)
        raise (SourceClosed if is_closed else SourceUnavailable)(
            mark("{location} cannot be opened ({cause}).", location=location, cause=_cause(error))
        ) from error
    if children is None:
        yield _file(root, _name_of(location.name), base_url)
        return
    if not children:
        # An unmounted share looks just like this, and must not wipe the index.
        raise SourceClosed(
            "{location} is empty. Check that it is mounted, or remove the source.",
            location=location,
        )
    yield from _walk(root, children, base_url)


def _walk(root: Path, children: list[Path], base_url: str | None) -> Iterator[Change | Skipped]:
    names: set[str] = set()
    pending = children[::-1]
    while pending:
        path = pending.pop()
        name = _name_of(path.relative_to(root).as_posix())
        if is_litter(path.name):
            continue
        try:
            if reason := _link_trouble(path, root):
                yield Skipped(name, reason)
            elif path.is_dir():
                pending += _children(path)[::-1]
            elif name in names:
                yield Skipped(name, mark("another file has the same name in another Unicode form"))
            else:
                names.add(name)
                yield _file(path.resolve(), name, base_url)
        except OSError as error:
            below = "/" if os.path.isdir(path) else ""  # noqa: PTH112 - never raises
            yield _unopened(name + below, error)


def _children(folder: Path) -> list[Path]:
    children = sorted(folder.iterdir())
    if children:
        # A folder may let us list its names, yet not reach any of them.
        children[0].is_symlink()
    return children


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def _link_trouble(path: Path, root: Path) -> str | None:
    if not path.is_symlink():
        return None
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(root):
        return mark("a link that leaves the folder")
    if any(map(is_litter, target.relative_to(root).parts)):
        return mark("a link to a hidden file")
    if not target.exists():
        return mark("a link that leads nowhere")
    return (
        mark("a link to a folder that is indexed under its own name") if target.is_dir() else None
    )


def _file(path: Path, name: str, base_url: str | None) -> Change | Skipped:
    if not is_supported(name):
        return Skipped(name, why_unsupported(name))
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            return Skipped(name, mark("not a regular file"))
        if status.st_size > limits.DOCUMENT_BYTES:
            return Skipped(name, TOO_LARGE)
    except OSError as error:
        return _unopened(name, error)
    # Tools can set the time of modification back, but not that of the inode's change.
    version = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    return Change(
        id=name,
        name=name,
        content=partial(asyncio.to_thread, _read, path),
        filename=name.rpartition("/")[2],
        version=version if time.time() - status.st_ctime > _SETTLED_SECONDS else None,
        link=f"{base_url.rstrip('/')}/{quote(name)}" if base_url else None,
        address=str(path),
    )


def _read(path: Path) -> bytes:
    try:
        with open(path, "rb", opener=_open_as_checked) as file:
            return file.read(limits.DOCUMENT_BYTES + 1)
    except OSError as error:
        skip = _unopened(path.name, error)
        raise (ContentUnavailable if skip.keep else ContentDenied)(skip.reason) from error


def _unopened(name: str, error: OSError) -> Skipped:
    """What is closed to Vouch or deleted loses its old text. A fault of the disk may pass."""
    reason = mark("cannot be opened ({cause})", cause=_cause(error))
    return Skipped(name, reason, keep=not isinstance(error, PermissionError | FileNotFoundError))


def _open_as_checked(path: str, flags: int) -> int:
    """The file may have become a link or a pipe since it was checked."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def _name_of(path: str) -> str:
    return unicodedata.normalize("NFC", "/".join(map(_decoded, os.fsencode(path).split(b"/"))))


def _decoded(name: bytes) -> str:
    """Archives made on Windows unpack to names in its code page."""
    try:
        return name.decode()
    except UnicodeDecodeError:
        return decode(name)


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or mark("a loop of links")).lower()
