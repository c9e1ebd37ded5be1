"""The marks, such as [1], by which a text cites its sources."""

import re
from collections.abc import Callable, Mapping

from graphs.text.markdown import outside_code

_NUMBERS = r"\[(\d{1,3}(?:, ?\d{1,3})*)\]"
_CITATION = re.compile(rf"( ?)(?<!\\){_NUMBERS}")
_REPEATED = re.compile(r"(?<!\\)(\[\d+\])(?: ?\1)+")


def cited_in(text: str) -> list[int]:
    """The numbers that a text cites, in order of first use."""
    found: list[int] = []

    def note(numbers: list[int]) -> list[int]:
        found.extend(numbers)
        return numbers

    _rewrite(text, note)
    return list(dict.fromkeys(found))


def renumbered(text: str, new: Mapping[int, int]) -> str:
    """Marks that come to stand for one source are merged."""
    text = _rewrite(text, lambda numbers: [*dict.fromkeys(new[old] for old in numbers)])
    if len({*new.values()}) == len(new):
        return text
    return outside_code(text, lambda prose: _REPEATED.sub(r"\1", prose))


def without_citations(text: str) -> str:
    return _rewrite(text, lambda _: [])


def disarmed(text: str) -> str:
    """Escape a quoted text's own footnote marks, which would pass for citations."""
    return outside_code(text, lambda prose: _CITATION.sub(r"\1\\[\2\\]", prose))


def _rewrite(text: str, change: Callable[[list[int]], list[int]]) -> str:
    def replace(citation: re.Match[str]) -> str:
        numbers = change([int(number) for number in citation[2].split(",")])
        return citation[1] + "".join(f"[{number}]" for number in numbers) if numbers else ""

    if not _CITATION.search(text):
        return text
    return outside_code(text, lambda prose: _CITATION.sub(replace, prose))
