"""Tantivy: the passages' terms in a folder on this machine. One process writes, and all read.

Each term carries its audience, as in "7:salari". A search names only its own audiences' terms, so
it needs no filter, and what it may not see does not even change its statistics.
"""

import math
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import tantivy
from filelock import FileLock, Timeout

from infra import limits
from infra.errors import VouchError
from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.store.log import LogEntry
from infra.text.terms import terms_of, words_of

# Raise it when terms would come out otherwise: each machine then builds its folder again.
VERSION = 1

_HEAP_BYTES = 30 * limits.MEGABYTE
# A document of its own holds the position in the log, so that one commit covers both.
_POSITION = "position"
_MOST_TERMS = 64
_SHORTEST_WORD = 4


@cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("key", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("audience", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="basic")
    builder.add_integer_field(_POSITION, stored=True)
    return builder.build()


def _term(field: str, value: str, detail: str = "basic") -> tantivy.Query:
    return tantivy.Query.term_query(_schema(), field, value, detail)


def idf(frequency: int, passages: int) -> float:
    """BM25's weight of a term that stands in so many of the passages."""
    return math.log(1 + (max(passages - frequency, 0) + 0.5) / (frequency + 0.5))


class Snapshot:
    """One commit of the index. With no searcher, it is empty. Every call blocks."""

    def __init__(self, searcher: tantivy.Searcher | None) -> None:
        self._searcher = searcher
        self.position = 0
        for document in self._found(_term("key", _POSITION), 1):
            self.position = document[_POSITION][0]

    def frequency(self, field: str, value: str) -> int:
        """Counts deleted passages too, until their segment is merged."""
        return self._searcher.doc_freq(field, value) if self._searcher else 0

    def best(self, terms: set[str], audiences: Sequence[int], count: int) -> list[str]:
        """The digests with the highest BM25 scores, as if the audiences were one collection."""
        total = self._searcher.num_docs if self._searcher else 0
        visible = sum(self.frequency("audience", str(id)) for id in audiences)
        spreads = [
            {f"{id}:{term}": self.frequency("terms", f"{id}:{term}") for id in audiences}
            for term in sorted(terms)
        ]
        known = [spread for spread in spreads if any(spread.values())]
        clauses = [
            tantivy.Query.boost_query(
                _term("terms", term, "freq"),
                idf(sum(spread.values()), visible) / idf(frequency, total),
            )
            for spread in sorted(known, key=lambda spread: sum(spread.values()))[:_MOST_TERMS]
            for term, frequency in spread.items()
            if frequency
        ]
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, each) for each in clauses])
        return [document["key"][0].partition(":")[2] for document in self._found(query, count)]

    def size(self) -> int:
        return self._searcher.num_docs - bool(self.position) if self._searcher else 0

    def _found(self, query: tantivy.Query, count: int) -> list[tantivy.Document]:
        if not self._searcher:
            return []
        hits = self._searcher.search(query, count, count=False).hits
        return [self._searcher.doc(address) for _, address in hits]


class KeywordIndex:
    """Every call blocks."""

    def __init__(self, data_dir: Path, index_id: str) -> None:
        self.folder = data_dir / "keywords" / f"{index_id}-{VERSION}"
        self._latest: tuple[object, Snapshot] = None, Snapshot(None)

    def snapshot(self) -> Snapshot:
        """The latest commit, by whichever process. A lost or damaged folder is an empty index."""
        try:
            status = (self.folder / "meta.json").stat()
            commit = status.st_ino, status.st_mtime_ns
            if self._latest[0] != commit:
                index = tantivy.Index.open(str(self.folder))
                index.config_reader("manual")
                self._latest = commit, Snapshot(index.searcher())
        except (OSError, ValueError):
            self._latest = None, Snapshot(None)
        return self._latest[1]

    def writer(self, *, anew: bool = False) -> "KeywordWriter | None":
        """None while another is writing."""
        lock = FileLock(self.folder.with_suffix(".lock"), thread_local=False)
        try:
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire(blocking=False)
            position = 0 if anew else self.snapshot().position
            if not position:
                shutil.rmtree(self.folder, ignore_errors=True)
                self.folder.mkdir()
            return KeywordWriter(tantivy.Index(_schema(), str(self.folder)), position, lock)
        except Timeout:
            return None
        except (OSError, ValueError) as error:
            lock.release()
            raise VouchError(
                "The keyword index cannot be written in {folder} ({error}). Set "
                "VOUCH_DATA_DIR to a local folder that you can write to.",
                folder=self.folder.parent,
                error=error,
            ) from error


class KeywordWriter:
    def __init__(self, index: tantivy.Index, position: int, lock: FileLock) -> None:
        self.position = position
        self._writer = index.writer(_HEAP_BYTES, num_threads=1)
        self._lock = lock

    def apply(self, entries: Sequence[LogEntry]) -> None:
        for entry in entries:
            prefix = f"{entry.audience_id}:"
            self._writer.delete_documents_by_term("key", prefix + entry.digest)
            if entry.present:
                text = whole_view(entry.title, entry.place, entry.text)
                words = {word for word in words_of(text) if len(word) >= _SHORTEST_WORD}
                document = tantivy.Document(
                    key=prefix + entry.digest,
                    audience=str(entry.audience_id),
                    terms=" ".join(prefix + term for term in terms_of(text)),
                    words=" ".join(prefix + word for word in words if word.isalpha()),
                )
                self._writer.add_document(document)
            self.position = entry.position

    def commit(self) -> None:
        self._writer.delete_documents_by_term("key", _POSITION)
        self._writer.add_document(tantivy.Document(key=_POSITION, position=self.position))
        self._writer.commit()

    def close(self) -> None:
        """Finish merging, and drop what was not committed."""
        try:
            self._writer.wait_merging_threads()
        finally:
            self._lock.release()
