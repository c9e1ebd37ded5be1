"""Which passages around a search's hits fit a budget: whole documents, else whole sections."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from infra.knowledge.indexing.passages import PLACE_SEPARATOR

# So many hits are taken before any is widened, so that one long document cannot crowd them out.
LEADING_HITS = 8
# The share of the budget by which the best hits may each grow, and then any other.
LEADING_SHARES = (0.35, 0.12, 0.12)
OTHER_SHARE = 0.04
# What a prompt spends on a source besides its text, title, name and place.
_FRAME_BYTES = 110


@dataclass
class Contents:
    """A document's passages in reading order, without their text."""

    document_id: int
    label_bytes: int
    ids: list[int]
    places: list[str]
    sizes: list[int]
    chosen: set[int] = field(default_factory=set)
    """Indexes into the lists."""

    @cached_property
    def _paths(self) -> list[list[str]]:
        return [place.split(PLACE_SEPARATOR) for place in self.places]

    def spans(self, index: int) -> Iterator[range]:
        """What holds a passage, widest first: the document, each heading above it, its section."""
        path = self._paths[index]
        yield range(len(self.ids))
        for depth in range(1, len(path) + 1):
            yield self._run(index, slice(depth))
        yield self.section(index)

    def section(self, index: int) -> range:
        return self._run(index, slice(None))

    def cost(self, span: range) -> int:
        """The bytes that choosing these passages would add."""
        return sum(
            self.sizes[index] + (0 if self._continues(index, span) else self._heading(index))
            for index in span
            if index not in self.chosen
        )

    def _continues(self, index: int, span: range) -> bool:
        before = index - 1
        is_given = before in span or before in self.chosen
        return is_given and self.places[before] == self.places[index]

    def _heading(self, index: int) -> int:
        return _FRAME_BYTES + self.label_bytes + len(self.places[index].encode())

    def _run(self, index: int, part: slice) -> range:
        paths, start, stop = self._paths, index, index + 1
        while start and paths[start - 1][part] == paths[index][part]:
            start -= 1
        while stop < len(paths) and paths[stop][part] == paths[index][part]:
            stop += 1
        return range(start, stop)


class Selection:
    """Marks passages as `chosen` in their outlines, until `room` bytes are spent."""

    def __init__(self, outlines: Sequence[Contents], room: int) -> None:
        self._budget = self._room = room
        self._where = {id: (each, at) for each in outlines for at, id in enumerate(each.ids)}

    def keep(self, ids: Sequence[int]) -> None:
        for outline, index in self._locate(ids):
            self._take(outline, range(index, index + 1), self._room)

    def read_on(self, ids: Sequence[int], share: float) -> None:
        """Give that share of what is left to the rest of these passages' documents."""
        found = self._locate(ids)
        allowance = int(self._room * share) // max(len(found), 1)
        for outline, index in found:
            floor = self._room - allowance
            self._widen(outline, index, allowance)
            self._grow(outline, index, outline.section(index), floor)
            self._grow(outline, index, range(len(outline.ids)), floor)

    def add_hits(self, ids: Sequence[int]) -> None:
        """The ids are best first."""
        hits = self._locate(ids)
        self.keep(ids[:LEADING_HITS])
        for (outline, index), share in zip(hits, LEADING_SHARES, strict=False):
            floor = self._room - int(self._budget * share)
            self._widen(outline, index, self._room - floor)
            self._grow(outline, index, outline.section(index), floor)
        for outline, index in hits:
            self._widen(outline, index, int(self._budget * OTHER_SHARE))
            self._take(outline, range(index, index + 1), self._room)
        for outline, index in hits[:1]:
            self._widen(outline, index, self._room)

    def _locate(self, ids: Sequence[int]) -> list[tuple[Contents, int]]:
        return [self._where[id] for id in ids if id in self._where]

    def _widen(self, outline: Contents, index: int, allowance: int) -> None:
        for span in outline.spans(index):
            if self._take(outline, span, allowance):
                return

    def _grow(self, outline: Contents, index: int, within: range, floor: int) -> None:
        """Take a passage's neighbours, nearest first, until only `floor` bytes are left."""
        after, before = range(index + 1, within.stop), range(index - 1, within.start - 1, -1)
        for pair in zip_longest(after, before):
            for each in (each for each in pair if each is not None):
                if not self._take(outline, range(each, each + 1), self._room - floor):
                    return

    def _take(self, outline: Contents, span: range, allowance: int) -> bool:
        cost = outline.cost(span)
        if cost > max(min(allowance, self._room), 0):
            return False
        outline.chosen.update(span)
        self._room -= cost
        return True
