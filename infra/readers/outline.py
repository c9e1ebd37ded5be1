"""Writes what a reader finds as Markdown, and collects it into sections."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import quote, unquote

from infra.readers.document import Document, Section

UNREADABLE = "\ufffd"
"""Stands where a character could not be read."""
LEFT_OUT = re.compile(r"(?<!`)\[not read: ([^\[\]\n]+)\]")
"""Finds what `left_out` wrote."""
HIDDEN = "[not read: hidden text]"
"""Stands for text that has the colour of its ground, or lies under a box."""

NUMERAL_STYLES = {
    "a": "lower_alpha",
    "A": "upper_alpha",
    "i": "lower_roman",
    "I": "upper_roman",
    "가": "ganada",
    "ㄱ": "chosung",
    "①": "decimalEnclosedCircle",
}
"""By a list's first number, as HTML and OpenDocument name them."""

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\xad\u200b\ufeff]")
_UNSAFE_IN_LINK = re.compile(r"[\s()|<>]")
_NO_ADDRESS = re.compile(r"(?i)#|javascript:|data:")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_PAGE_COUNT = re.compile(r"(?i)\bpage\b\s*\d*(?:\s*(?:of\b|/)\s*\d*)?")
_PRIVATE = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")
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
    **dict.fromkeys((0xF06C, 0xF06E, 0xF076, 0xF09F, 0xF0A7, 0xF0B7, 0xF0D8), "•"),
    **dict.fromkeys((0xF06F, 0xF071, 0xF0A8), "☐"),
    **dict(enumerate("✗✓☒☑", start=0xF0FB)),
    **dict(enumerate("①②③④⑤⑥⑦⑧⑨⑩", start=0xF081)),
    **dict(enumerate("①②③④⑤⑥⑦⑧⑨", start=0xF02B1)),
    **dict(enumerate("『』", start=0xF0854)),
    0xF078: "☒",
    0xF0E0: "→",
    0xF0E8: "→",
    0xF020: " ",
    0xF02D: "−",
    0xF0B0: "°",
    0xF0B1: "±",
    0xF0B3: "≥",
    0xF0B4: "×",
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


def margin_note(lines: Iterable[str]) -> str:
    """What is printed around each page, once: it may say that the whole is a draft or withdrawn."""
    kept = dict.fromkeys(one_line(_PAGE_COUNT.sub(" ", line)).strip("|·–- ") for line in lines)
    text = " · ".join(line for line in kept if any(map(str.isalpha, line)))
    return text and f"Page header or footer: {text}"


def tick_bullet(bullet: str) -> str:
    """A list's bullet, if it says yes or no."""
    sign = from_symbol_font(bullet.strip())
    return sign if len(sign) == 1 and sign in "☐☑☒□✓✔✗✘✅❌" else ""


def tick_box(is_ticked: bool) -> str:
    return "☑" if is_ticked else "☐"


def from_symbol_font(text: str) -> str:
    """Replace the private characters of Symbol, Wingdings and Hangul, marking the unknown ones."""
    return _PRIVATE.sub(lambda m: _SYMBOLS.get(ord(m[0]), UNREADABLE), text)


@dataclass
class _Part:
    level: int
    heading: str
    anchor: str | None
    blocks: list[str] = field(default_factory=list)


class Outline:
    def __init__(self) -> None:
        self._parts = [_Part(0, "", None)]
        self.margins: list[str] = []
        """The lines of the pages' headers and footers."""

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
        if sections and (note := margin_note(line for line in self.margins if line != title)):
            sections[0] = replace(sections[0], text=f"{note}\n\n{sections[0].text}")
        return Document(title, sections)
