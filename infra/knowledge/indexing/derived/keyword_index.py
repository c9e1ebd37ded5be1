"""Tantivy: the passages' terms in a folder on this machine. One process writes, and all read."""

import json
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import tantivy
from filelock import FileLock, Timeout

from infra import limits
from infra.errors import VouchError
from infra.knowledge.indexing.derived.keyword_snapshot import (
    BOOKMARK,
    Bookmark,
    Snapshot,
    document_of,
    panics_as_errors,
    schema,
)
from infra.knowledge.store.log import LogEntry

# Raise it when terms would come out otherwise: each machine then builds its folder again.
VERSION = 2

_HEAP_BYTES = 30 * limits.MEGABYTE


class KeywordsUnavailable(VouchError):
    """The keyword index is damaged, or cannot be written."""


def require_sound(snapshot: Snapshot) -> None:
    if snapshot.is_damaged:
        raise KeywordsUnavailable(
            "The keyword index is damaged. A running bot builds it again, as does `vouch index`."
        )


class KeywordIndex:
    """Every call blocks."""

    def __init__(self, data_dir: Path, index_id: str) -> None:
        self.folder = data_dir / "keywords" / f"{index_id}-{VERSION}"
        self._index_id = index_id
        self._latest: tuple[object, Snapshot] = None, Snapshot(None)

    def snapshot(self) -> Snapshot:
        """The latest commit, by whichever process. A lost or damaged folder is an empty index."""
        try:
            status = (self.folder / "meta.json").stat()
        except OSError:
            return Snapshot(None)
        if self._latest[0] != (commit := (status.st_ino, status.st_mtime_ns)):
            try:
                with panics_as_errors():
                    index = tantivy.Index.open(str(self.folder))
                    index.config_reader("manual")
                    self._latest = commit, Snapshot(index.searcher())
            except (OSError, ValueError):
                return Snapshot(None, is_damaged=True)
        return self._latest[1]

    def verified(self) -> Snapshot:
        """The same, once every file's checksum has been compared: most damage raises no error."""
        snapshot = self.snapshot()
        # A merge may take files away meanwhile.
        with suppress(FileNotFoundError):
            if snapshot.searcher and not all(map(_is_sound, self._committed_files())):
                snapshot.condemn()
        return snapshot

    def writer(self) -> "KeywordWriter | None":
        """None while another is writing."""
        lock = FileLock(self.folder.with_suffix(".lock"), thread_local=False)
        with _writing(self.folder):
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return None
            try:
                if not (bookmark := self.snapshot().bookmark).position:
                    for folder in self.folder.parent.glob(f"{self._index_id}-*/"):
                        shutil.rmtree(folder, ignore_errors=True)
                    self.folder.mkdir()
                writer = tantivy.Index(schema(), str(self.folder)).writer(_HEAP_BYTES, 1)
            except BaseException:
                lock.release()
                raise
        return KeywordWriter(self.folder, writer, bookmark, lock)

    def _committed_files(self) -> Iterator[Path]:
        for segment in json.loads((self.folder / "meta.json").read_bytes())["segments"]:
            name = segment["segment_id"].replace("-", "")
            yield from (file for file in self.folder.glob(f"{name}.*") if file.suffix != ".del")
            if deletes := segment["deletes"]:
                yield self.folder / f"{name}.{deletes['opstamp']}.del"


def _is_sound(file: Path) -> bool:
    """A file ends with JSON that holds its CRC, that JSON's length, and four bytes of magic."""
    with file.open("rb") as data:
        try:
            data.seek(-8, 2)
            body = data.seek(-8 - int.from_bytes(data.read(4), "little"), 2)
            expected = json.loads(data.read()[:-8])["crc"]
        except (OSError, ValueError, KeyError):
            return False
        data.seek(0)
        crc = 0
        for start in range(0, body, limits.MEGABYTE):
            crc = zlib.crc32(data.read(min(limits.MEGABYTE, body - start)), crc)
    return bool(crc == expected)


class KeywordWriter:
    def __init__(
        self, folder: Path, writer: tantivy.IndexWriter, bookmark: Bookmark, lock: FileLock
    ) -> None:
        self.bookmark = bookmark
        self._folder = folder
        self._writer = writer
        self._lock = lock

    def start_over(self, head: int) -> None:
        """Searches go on with the old passages until the next commit."""
        with _writing(self._folder):
            self._writer.delete_all_documents()
        self.bookmark = Bookmark(0, head, datetime.now(UTC))

    def apply(self, entries: Sequence[LogEntry]) -> None:
        with _writing(self._folder):
            for entry in entries:
                self._writer.delete_documents_by_term("key", entry.digest)
                if entry.present:
                    self._writer.add_document(document_of(entry))
        self.bookmark = replace(self.bookmark, position=entries[-1].position)

    def commit(self) -> None:
        at = self.bookmark
        document = {
            "key": BOOKMARK,
            BOOKMARK: [at.position, at.begun, int(at.begun_at.timestamp())],
        }
        with _writing(self._folder):
            self._writer.delete_documents_by_term("key", BOOKMARK)
            self._writer.add_document(tantivy.Document(**document))
            self._writer.commit()

    def close(self) -> None:
        """Finish merging, and drop what was not committed."""
        try:
            with _writing(self._folder):
                self._writer.wait_merging_threads()
        finally:
            self._lock.release()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        with panics_as_errors():
            yield
    except (OSError, ValueError) as error:
        raise KeywordsUnavailable(
            "The keyword index cannot be written in {folder} ({error}). Set "
            "VOUCH_DATA_DIR to a local folder that you can write to.",
            folder=folder.parent,
            error=error,
        ) from error
