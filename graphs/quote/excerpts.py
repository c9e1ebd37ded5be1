"""The sentences of a text that answer a question, cut so that they still read as written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from markdown_it import MarkdownIt

from graphs.state.evidence import Evidence
from graphs.text.markdown import paragraphs
from infra.knowledge.indexing.passages import PLACE_SEPARATOR, prose_of
from infra.knowledge.indexing.splitting import split_markdown
from infra.knowledge.search.scoring.closeness import Closeness
from infra.text.terms import keywords, sentences_of

GAP = "…"
# For a text that is on the subject already: a search's result, or the thread's own document.
CLOSE_ENOUGH = 0.2

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_TITLE = re.compile(r"\w[\w ,&'’-]{0,60}")
_PIECE_LENGTH = 300
_HEADING_WEIGHT = 0.25
# Writers put the rule first, and its special cases after it.
_LATER_PIECE = 0.01
# Of a web page or another long text, about so many characters are weighed.
_WEIGHED_LENGTH = 6_000


@dataclass(frozen=True)
class Piece:
    """The least that can be quoted: a short paragraph, an item, or a list with its lead-in."""

    text: str
    closeness: float


async def weighed(
    item: Evidence, question: str, closeness: Closeness, topic: str = ""
) -> list[Piece]:
    """The pieces of a text in reading order, each as close as its closest sentence.

    The words of the thread's `topic` are left out, since all of its passages have them.
    """
    given = keywords(topic) - keywords(question)

    async def closest(texts: Iterable[str]) -> float:
        rests = (" ".join(w for w in text.split() if not given & keywords(w)) for text in texts)
        return max(await closeness.scores(question, [*filter(None, rests)]), default=0)

    headings = [*filter(None, [item.title, *item.place.split(PLACE_SEPARATOR)])]
    of_heading = _HEADING_WEIGHT * await closest(headings)
    pieces: list[Piece] = []
    for text in _pieces(item.text):
        if sum(len(piece.text) for piece in pieces) > _WEIGHED_LENGTH:
            break
        sentences = (". ".join([*headings, each]) for each in sentences_of(prose_of(text)))
        pieces.append(Piece(text, of_heading + (1 - _HEADING_WEIGHT) * await closest(sentences)))
    return pieces


async def closeness_of(
    item: Evidence, question: str, closeness: Closeness, topic: str = ""
) -> float:
    pieces = await weighed(item, question, closeness, topic)
    return max((piece.closeness for piece in pieces), default=0)


def excerpt(pieces: list[Piece], length: int) -> str:
    """The closest piece, and then those that fit, in reading order with each gap marked.

    The opening is served first, since what follows is often its example or its exception.
    """
    sizes = [len(prose_of(piece.text)) for piece in pieces]
    lead, *others = sorted(range(len(pieces)), key=lambda i: _LATER_PIECE * i - pieces[i].closeness)
    kept = {lead}
    for index in [0, *others]:
        if sum(sizes[each] for each in {*kept, index}) <= length:
            kept.add(index)
    runs = groupby(range(len(pieces)), kept.__contains__)
    return paragraphs(
        *(_rejoined(pieces[i].text for i in run) if is_kept else GAP for is_kept, run in runs)
    )


def _rejoined(texts: Iterable[str]) -> str:
    """Each piece of a table has the header, which one table needs only once."""
    whole = ""
    for text in texts:
        *header, rows = text.split("\n", 2)
        table = whole.rpartition("\n\n")[2]
        goes_on = len(header) == 2 and text[0] == "|" and table.split("\n")[:2] == header
        whole = f"{whole}\n{rows}" if goes_on else paragraphs(whole, text)
    return whole


def is_title(text: str) -> bool:
    """A few words on a line of their own, as plain text writes a heading."""
    return bool(_TITLE.fullmatch(text.strip()))


def _pieces(text: str) -> Iterator[str]:
    """A heading or a line that ends in a colon stays with what it introduces."""
    lines = text.split("\n")
    blocks = [each for each in _BLOCKS.parse(text) if each.map and each.level <= 1]
    lead_in = ""
    for block in blocks:
        if block.level or not block.map:
            continue
        start, end = block.map
        whole = "\n".join(lines[start:end]).strip("\n")
        if block.type == "heading_open" or is_title(whole) or whole.rstrip("*_ ").endswith(":"):
            lead_in = paragraphs(lead_in, whole)
            continue
        parts = [whole]
        if block.type == "bullet_list_open" and not lead_in.rstrip("*_ ").endswith(":"):
            items = [each.map[0] for each in blocks if each.map and start <= each.map[0] < end]
            parts = ["\n".join(lines[a:b]).strip("\n") for a, b in pairwise([*items[1:], end])]
        elif block.type in ("paragraph_open", "table_open"):
            parts = split_markdown(whole, _PIECE_LENGTH + len(whole) - len(prose_of(whole)))
        yield paragraphs(lead_in, *parts[:1])
        yield from parts[1:]
        lead_in = ""
    if lead_in:
        yield lead_in
