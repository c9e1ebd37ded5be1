"""The numbers that Hangul gives paragraphs by itself, such as 제3조. dochan leaves them out."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from dochan.hwp.records.para_text import parse_para_text

from infra.readers.office import Element
from infra.readers.outline import numeral

# By their names in .hwpx, and in the order of their codes in .hwp.
_STYLES: dict[str, Sequence[str]] = {
    "DIGIT": [str(number) for number in range(1, 10_000)],
    "CIRCLED_DIGIT": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "ROMAN_CAPITAL": [numeral(number, "upper_roman") for number in range(1, 100)],
    "ROMAN_SMALL": [numeral(number, "lower_roman") for number in range(1, 100)],
    "LATIN_CAPITAL": ascii_uppercase,
    "LATIN_SMALL": ascii_lowercase,
    "CIRCLED_LATIN_CAPITAL": "ⒶⒷⒸⒹⒺⒻⒼⒽⒾⒿⓀⓁⓂⓃⓄⓅⓆⓇⓈⓉⓊⓋⓌⓍⓎⓏ",
    "CIRCLED_LATIN_SMALL": "ⓐⓑⓒⓓⓔⓕⓖⓗⓘⓙⓚⓛⓜⓝⓞⓟⓠⓡⓢⓣⓤⓥⓦⓧⓨⓩ",
    "HANGUL_SYLLABLE": "가나다라마바사아자차카타파하거너더러머버서어저처커터퍼허",
    "CIRCLED_HANGUL_SYLLABLE": "㉮㉯㉰㉱㉲㉳㉴㉵㉶㉷㉸㉹㉺㉻",
    "HANGUL_JAMO": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "CIRCLED_HANGUL_JAMO": "㉠㉡㉢㉣㉤㉥㉦㉧㉨㉩㉪㉫㉬㉭",
}
_NUMBERING, _SHAPE, _PARAGRAPH, _TEXT, _CONTROL = 23, 25, 66, 67, 71
_SECTION = b"dces"
_OUTLINE, _LIST = 1, 2
_LEVELS = 7


@dataclass(frozen=True)
class Level:
    pattern: str
    """As in 제^1조, where ^1 stands for the count at the first level."""
    numerals: Sequence[str]
    start: int


class Numbering(NamedTuple):
    levels: Sequence[Level]
    starts_anew: bool


@dataclass
class Numbered:
    """A paragraph with an automatic number."""

    shape: int
    numbering: int
    depth: int
    outline_of: int | None
    """The section, if it belongs to a section's outline and not to a list."""
    text: str = ""


Numberings = Mapping[int, Numbering]


def labels(numberings: Numberings, paragraphs: Iterable[Numbered]) -> Iterator[str | None]:
    """Each one's number, or None where it cannot be told. A wrong number is worse than none.

    Programs disagree on how a numbering goes on from another list or section. So a run of
    paragraphs is counted only if it is the first of its kind, or its numbering starts anew.
    """
    counts: dict[int, dict[int, int]] = {}
    # For outlines and for lists: the latest run, and whether it is counted.
    runs: dict[bool, tuple[object, bool]] = {}
    for each in paragraphs:
        levels, starts_anew = numberings.get(each.numbering, Numbering([], False))
        kind, run = each.outline_of is None, (each.numbering, each.outline_of)
        if kind not in runs or runs[kind][0] != run:
            runs[kind] = run, each.numbering not in counts and (starts_anew or kind not in runs)
        if not runs[kind][1] or each.depth >= len(levels):
            yield None
            continue
        before = counts.get(each.numbering, {})
        count = {depth: before.get(depth, levels[depth].start) for depth in range(each.depth + 1)}
        count[each.depth] += each.depth in before
        counts[each.numbering] = count
        yield _label(levels, count)


def _label(levels: Sequence[Level], count: Mapping[int, int]) -> str | None:
    path = ".".join(f"^{depth + 1}" for depth in count)
    pattern = levels[max(count)].pattern.replace("^n", path).replace("^N", f"{path}.")
    parts = re.split(r"\^(\d)", pattern)
    try:
        parts[1::2] = [levels[int(n) - 1].numerals[count[int(n) - 1] - 1] for n in parts[1::2]]
    except LookupError:
        return None
    return "".join(parts)


def in_hwpx(header: Element, sections: Iterable[Element]) -> tuple[Numberings, list[Numbered]]:
    numberings = {
        _number(each, "id"): Numbering(
            [*map(_level, each.iter("{*}paraHead"))], bool(_number(each, "start"))
        )
        for each in header.iter("{*}numbering")
    }
    heads = {
        _number(shape, "id"): head
        for shape in header.iter("{*}paraPr")
        for head in shape.iter("{*}heading")
        if head.get("type") in ("OUTLINE", "NUMBER")
    }
    found = []
    for index, section in enumerate(sections):
        outline = next((_number(e, "outlineShapeIDRef") for e in section.iter("{*}secPr")), 0)
        if section.find(".//{*}deleteBegin") is not None:
            # A paragraph whose deletion is tracked would still be counted.
            numberings = {}
        for paragraph in section.iter("{*}p"):
            if (head := heads.get(shape := _number(paragraph, "paraPrIDRef"))) is not None:
                is_list = head.get("type") == "NUMBER"
                numbering = _number(head, "idRef") if is_list else outline
                text = "".join(paragraph.xpath("*/*[local-name() = 't']//text()"))
                depth = _number(head, "level")
                found.append(Numbered(shape, numbering, depth, None if is_list else index, text))
    return numberings, found


def _level(head: Element) -> Level:
    numerals = _STYLES.get(head.get("numFormat", ""), "")
    return Level(head.text or "", numerals, _number(head, "start") or 1)


def _number(element: Element, name: str) -> int:
    return int(element.get(name) or 0)


def in_hwp(header: bytes, sections: Iterable[bytes]) -> tuple[Numberings, list[Numbered]]:
    """From the streams DocInfo and Section0 onwards, unpacked."""
    definitions = (data for tag, data in _records(header) if tag == _NUMBERING)
    numberings = dict(enumerate(map(_numbering, definitions), start=1))
    shapes = [data for tag, data in _records(header) if tag == _SHAPE]
    found: list[Numbered] = []
    for index, section in enumerate(sections):
        settings = (d for tag, d in _records(section) if tag == _CONTROL and d[:4] == _SECTION)
        outline = int.from_bytes(next(settings, b"")[18:20], "little")
        kind = 0
        for tag, data in _records(section):
            if tag == _PARAGRAPH:
                [shape] = struct.unpack_from("<H", data, 8)
                flags, numbering = struct.unpack_from("<I26xH", shapes[shape])
                kind, depth = flags >> 23 & 3, flags >> 25 & 7
                if kind == _OUTLINE:
                    found.append(Numbered(shape, outline, depth, index))
                elif kind == _LIST:
                    found.append(Numbered(shape, numbering, depth, None))
            elif tag == _TEXT and kind in (_OUTLINE, _LIST):
                found[-1].text = parse_para_text(data)["text"]
    return numberings, found


def _numbering(record: bytes) -> Numbering:
    heads, at = [], 0
    for _ in range(_LEVELS):
        flags, length = struct.unpack_from("<I8xH", record, at)
        at += 14 + 2 * length
        numerals = dict(enumerate(_STYLES.values())).get(flags >> 5 & 31, "")
        heads.append((record[at - 2 * length : at].decode("utf-16-le"), numerals))
    # Old files have one start, which is the first level's.
    first, *starts = struct.unpack_from(f"<H{_LEVELS}I", record + bytes(4 * _LEVELS), at)
    starts[0] = starts[0] or first
    levels = [Level(*head, start or 1) for head, start in zip(heads, starts, strict=True)]
    return Numbering(levels, bool(first))


def _records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 4 <= len(stream):
        [head] = struct.unpack_from("<I", stream, at)
        at, size = at + 4, head >> 20
        if size == 0xFFF:
            [size], at = struct.unpack_from("<I", stream, at), at + 4
        yield head & 0x3FF, stream[at : at + size]
        at += size
