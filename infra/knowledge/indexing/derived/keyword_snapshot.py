"""What the keyword index holds of a passage, and how one commit of it is searched.

The terms of what all members may see stand as they are. All others carry a mark, as in "~salari",
and are searched and counted behind one filter of audiences. So the common search needs no filter,
and what a conversation may not see does not even change its statistics.
"""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property

import tantivy
from tantivy import Occur, Query

from infra.knowledge.indexing.passages import whole_view
from infra.knowledge.store.log import LogEntry
from infra.knowledge.types import MEMBERS_AUDIENCE
from infra.text.terms import terms_of, words_of

_RESTRICTED = "~"
# A document of its own holds the place in the log, so that one commit covers both.
BOOKMARK = "bookmark"
_EPOCH = datetime.fromtimestamp(0, UTC)
_MOST_TERMS = 64
_SHORTEST_WORD = 4


@cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("key", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("audience", indexed=True)
    builder.add_integer_field("only_source", indexed=True)
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("words", tokenizer_name="whitespace", index_option="basic")
    builder.add_integer_field(BOOKMARK, stored=True)
    return builder.build()


def document_of(entry: LogEntry) -> tantivy.Document:
    is_open = MEMBERS_AUDIENCE in entry.audiences
    mark = "" if is_open else _RESTRICTED
    text = whole_view(entry.title, entry.place, entry.text)
    words = {word for word in words_of(text) if len(word) >= _SHORTEST_WORD and word.isalpha()}
    return tantivy.Document(
        key=entry.digest,
        audience=[MEMBERS_AUDIENCE] if is_open else entry.audiences,
        only_source=entry.sources if len(entry.sources) == 1 else [],
        terms=" ".join(mark + term for term in terms_of(text)),
        words=" ".join(mark + word for word in words),
    )


def idf(frequency: int, passages: int) -> float:
    """BM25's weight of a term that stands in so many of the passages."""
    return math.log(1 + (max(passages - frequency, 0) + 0.5) / (frequency + 0.5))


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """Damage makes Tantivy panic. That is a BaseException, whose class cannot be imported."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise ValueError(str(error)) from error
        raise


@dataclass(frozen=True)
class Bookmark:
    position: int = 0
    """How far the index has followed the log."""
    begun: int = 0
    """The end of the log when the index was begun."""
    begun_at: datetime = _EPOCH


class Snapshot:
    """One commit of the index. It is empty with no searcher, and from the first sign of damage.

    Every call blocks.
    """

    def __init__(self, searcher: tantivy.Searcher | None, *, is_damaged: bool = False) -> None:
        self.searcher = searcher
        self.bookmark = Bookmark()
        self.is_damaged = is_damaged
        for _, document in self.found(Query.term_query(schema(), "key", BOOKMARK, "basic"), 1):
            position, begun, seconds = document[BOOKMARK]
            self.bookmark = Bookmark(position, begun, datetime.fromtimestamp(seconds, UTC))

    def size(self) -> int:
        return self.searcher.num_docs - bool(self.bookmark.position) if self.searcher else 0

    def frequency(self, field: str, value: str | int) -> int:
        """Counts deleted passages too, until their segment is merged."""
        with self._reading():
            if searcher := self.searcher:
                return searcher.doc_freq(field, value)
        return 0

    def counts(self, among: Query, queries: Collection[str]) -> dict[str, int]:
        """How many of those passages each query matches, in one pass over them."""
        with self._reading():
            if queries and (searcher := self.searcher):
                buckets = searcher.aggregate(among, {each: {"filter": each} for each in queries})
                return {query: bucket["doc_count"] for query, bucket in buckets.items()}
        return {}

    def found(self, query: Query, count: int) -> list[tuple[float, tantivy.Document]]:
        with self._reading():
            if searcher := self.searcher:
                hits = searcher.search(query, count, count=False).hits
                return [(score, searcher.doc(address)) for score, address in hits]
        return []

    def condemn(self) -> None:
        self.searcher, self.bookmark, self.is_damaged = None, Bookmark(), True

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with panics_as_errors():
                yield
        except (OSError, ValueError):
            self.condemn()


class Visible:
    """A snapshot as some audiences see it, less the withheld sources. Every call blocks."""

    def __init__(
        self, snapshot: Snapshot, audiences: Collection[int], withheld: Sequence[int]
    ) -> None:
        self._snapshot = snapshot
        self._restricted = [id for id in audiences if id != MEMBERS_AUDIENCE]
        self._withheld = withheld
        self._known: dict[tuple[str, str], tuple[int, int]] = {}

    @property
    def position(self) -> int:
        return self._snapshot.bookmark.position

    @cached_property
    def passages(self) -> int:
        restricted = self._snapshot.counts(self._filter, ["*"]) if self._restricted else {}
        return self._snapshot.frequency("audience", MEMBERS_AUDIENCE) + restricted.get("*", 0)

    def frequencies(self, field: str, values: Collection[str]) -> dict[str, int]:
        """In how many passages each stands. Several at once cost little more than one."""
        new = [value for value in values if (field, value) not in self._known]
        queries = {
            value: f"{field}:{json.dumps(_RESTRICTED + value, ensure_ascii=False)}"
            for value in new
            if self._restricted and self._snapshot.frequency(field, _RESTRICTED + value)
        }
        counts = self._snapshot.counts(self._filter, queries.values()) if queries else {}
        for value in new:
            restricted = counts.get(queries.get(value, ""), 0)
            self._known[field, value] = self._snapshot.frequency(field, value), restricted
        return {value: sum(self._known[field, value]) for value in values}

    def best(self, terms: Collection[str], count: int) -> list[str]:
        """The digests with the highest BM25 scores, as if there were no other passages."""
        frequencies = self.frequencies("terms", terms)
        rarest = sorted((n, term) for term, n in frequencies.items() if n)[:_MOST_TERMS]
        weights = {term: idf(n, self.passages) for n, term in rarest}
        hits = self._search(weights, [], count)
        if marked := {_RESTRICTED + t: w for t, w in weights.items() if self._known["terms", t][1]}:
            only_visible = Occur.Must, Query.const_score_query(self._filter, 0)
            hits += self._search(marked, [only_visible], count)
        return [digest for _, digest in sorted(hits, reverse=True)[:count]]

    @cached_property
    def _filter(self) -> Query:
        return Query.term_set_query(schema(), "audience", self._restricted)

    def _search(
        self, weights: dict[str, float], filters: list[tuple[Occur, Query]], count: int
    ) -> list[tuple[float, str]]:
        # The boost takes back Tantivy's own weight, which counts every passage.
        total = self._snapshot.size() + 1
        clauses = [
            Query.boost_query(
                Query.term_query(schema(), "terms", term, "freq"), weight / idf(frequency, total)
            )
            for term, weight in weights.items()
            if (frequency := self._snapshot.frequency("terms", term))
        ]
        query = Query.boolean_query([(Occur.Should, clause) for clause in clauses])
        if self._withheld:
            withheld = Query.term_set_query(schema(), "only_source", self._withheld)
            filters = [*filters, (Occur.MustNot, withheld)]
        if filters:
            query = Query.boolean_query([(Occur.Must, query), *filters])
        return [(score, found["key"][0]) for score, found in self._snapshot.found(query, count)]
