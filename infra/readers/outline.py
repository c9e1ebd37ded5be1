"""Writes what a reader finds as Markdown, and collects it into sections."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from infra.readers.document import Document, Section

UNREADABLE = "\ufffd"
"""Stands where a character could not be read."""
LEFT_OUT = re.compile(r"(?<!`)\[not read: ([^\[\]\n]+)\]")
"""Finds what `left_out` wrote."""
HIDDEN = "[not read: hidden text]"
"""Stands for text that has the colour of its ground, or lies under a box."""

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\xad\u200b\ufeff]")
_UNSAFE_IN_LINK = re.compile(r"[\s()|<>]")
_NO_ADDRESS = re.compile(r"(?i)#|javascript:|data:")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_MARK_LENGTH = 12
_ALPHABETS = {
    "alpha": "abcdefghijklmnopqrstuvwxyz",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
}
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
# Only the codes that are in common use from one of the two fonts, and hardly from the other.
_SYMBOLS = {
    **dict.fromkeys((0x6C, 0x6E, 0x76, 0xA7, 0xB7, 0xD8), "•"),
    **dict.fromkeys((0x6F, 0x71, 0xA8), "☐"),
    0xFB: "✗",
    0xFC: "✓",
    0xFD: "☒",
    0xFE: "☑",
    0x78: "☒",
    0xE0: "→",
    0xE8: "→",
    0x20: " ",
    0x2D: "−",
    0xB0: "°",
    0xB1: "±",
    0xB3: "≥",
    0xB4: "×",
}


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", text).split())


def fenced(code: str, language: str = "") -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}"


def list_item(marker: str, text: str) -> str:
    return marker + text.replace("\n", "\n" + " " * len(marker))


def numeral(number: int, style: str) -> str:
    """A list item's number, in a style such as lower_alpha, upper_roman or Word's ganada."""
    if letters := _ALPHABETS.get(style.removeprefix("upper_").removeprefix("lower_")):
        rounds, index = divmod(number - 1, len(letters))
        text = letters[index] * (rounds + 1) if 0 <= rounds < 9 else str(number)
    elif style.endswith("roman") and 0 < number < 100:
        text = _ROMAN_TENS[number // 10] + _ROMAN_UNITS[number % 10]
    else:
        text = str(number)
    return text.upper() if style.startswith("upper") else text


def linked(label: str, address: str) -> str:
    """A Markdown link. One that leads nowhere but this document leaves only its label."""
    address, text = _UNSAFE_IN_LINK.sub(lambda m: quote(m[0]), address.strip()), label.strip()
    if not text or not address or _NO_ADDRESS.match(address):
        return label
    if unquote(address).removeprefix("mailto:").rstrip("/") == text.rstrip("/"):
        return label
    return label.replace(text, f"[{text}]({address})")


def unlinked(text: str) -> str:
    return _LINK.sub(r"\1", text)


def raised(text: str) -> str:
    """Mark a superscript, since $500¹ must not read $5001. The th of 4th needs no mark."""
    mark = text.strip()
    if len(mark) > _MARK_LENGTH or not re.match(r"[-−+(]?\d|[A-Za-z]$", mark):
        return text
    return text.replace(mark, f"^{mark}")


def struck(text: str) -> str:
    """Mark struck text, since a withdrawn rule must not read as in force."""
    return text.replace(text.strip(), f"~~{text.strip()}~~") if text.strip() else text


def left_out(what: str) -> str:
    """Stands where a part of a document was not read. The report then names it."""
    return f"[not read: {one_line(re.sub(r'[][]', ' ', what))}]"


def tick_box(is_ticked: bool) -> str:
    return "☑" if is_ticked else "☐"


def from_symbol_font(text: str) -> str:
    """Replace the private characters of Symbol and Wingdings, marking those that are unknown."""
    return re.sub("[\uf020-\uf0ff]", lambda m: _SYMBOLS.get(ord(m[0]) & 0xFF, UNREADABLE), text)


@dataclass
class _Part:
    level: int
    heading: str
    anchor: str | None
    blocks: list[str] = field(default_factory=list)


class Outline:
    def __init__(self) -> None:
        self._parts = [_Part(0, "", None)]

    def heading(self, level: int, text: str, anchor: str | None = None) -> None:
        if text := one_line(unlinked(text)):
            self._parts.append(_Part(level, text, anchor))

    def add(self, block: str) -> None:
        if block.strip():
            self._parts[-1].blocks.append(block)

    def document(self, title: str = "", fallback_title: str = "") -> Document:
        """A lone top heading that opens the document is its title, and no part of any path."""
        headed = self._parts[1:]
        tops = [part for part in headed if part.level == 1]
        lone = tops[0] if len(tops) == 1 and tops[0] is headed[0] else None
        title = title or (lone.heading if lone else fallback_title)
        sections = []
        open_parts: list[_Part] = []
        for part, following in zip(self._parts, [*headed, None], strict=True):
            open_parts = [outer for outer in open_parts if outer.level < part.level]
            if part.heading and not (part is lone and part.heading == title):
                open_parts.append(part)
            path = tuple(outer.heading for outer in open_parts)
            if part.blocks:
                sections.append(Section(path, "\n\n".join(part.blocks), part.anchor))
            elif part.heading and (following is None or following.level <= part.level):
                # People style whole statements as headings; with nothing below, it is the text.
                sections.append(Section(path[:-1], part.heading, part.anchor))
        return Document(title, sections)
