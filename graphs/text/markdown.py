"""Markdown that keeps other people's text from becoming markup."""

import re
from collections.abc import Callable
from itertools import groupby

from markdown_it import MarkdownIt

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
_MAY_HOLD_BLOCK = re.compile(r"```|~~~| {4}|\t")
_INLINE_CODE = re.compile(r"(?<![`\\])(`++)(?:[^\n]|\n(?!\n))+?(?<!`)\1(?!`)")
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_MAY_BE_MARKUP = re.compile(r"[\\`*_\[\]<>~|]|&(?=#?\w+;)|^[#+=-]", re.MULTILINE)
_MEANT_LITERALLY = re.compile(r"(?<!\S)(?:\\\\|[A-Za-z]:\\)\S+|(?<=[A-Za-z\d])\*(?=[A-Za-z\d])")


def prose_of(message: str) -> str:
    """The message without its code blocks."""
    return _CODE_BLOCK.sub(" ", message).strip()


def literal(text: str) -> str:
    """Text for the middle of a sentence."""
    return re.sub(r"[\\`*_\[\]<>~]", r"\\\g<0>", " ".join(text.split()))


def as_typed(text: str) -> str:
    """Markdown that renders as this very text, line for line and space for space."""
    marked = _MAY_BE_MARKUP.sub(r"\\\g<0>", "\n".join(text.strip().splitlines()))
    marked = re.sub(r"(?m)^\d+(?=[.)])", r"\g<0>\\", marked)
    # Markdown drops the white space at a line's ends, and an empty line with it.
    return re.sub(r"(?m)^[ \t]|[ \t]$|^$", lambda space: f"&#{ord(space[0] or ' ')};", marked)


def as_written(text: str) -> str:
    """Keep the marks that a quotation means literally: those in 2*3*4, or in a Windows path."""

    def protect(prose: str) -> str:
        return _MEANT_LITERALLY.sub(lambda word: literal(word[0]), prose)

    return outside_code(text, protect)


def keeping_typed(text: str, *typed: str) -> str:
    """Escape the words that Markdown repeats from what people typed, such as *#06#*."""
    words = {word.strip('.,;:!?()“”"') for each in typed for word in each.split()}
    marked = [word for word in words if re.search(r"[*_~\\]", word) and re.search(r"[^\W_]", word)]
    if not marked:
        return text
    any_word = "|".join(map(re.escape, marked))
    repeated = re.compile(rf'(?<![^\s(“"])(?:{any_word})(?![A-Za-z0-9_*~\\])')
    return outside_code(text, lambda prose: repeated.sub(lambda word: literal(word[0]), prose))


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def block_quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


def sealed(text: str) -> str:
    """Close a fence that was left open, or it would swallow whatever follows."""
    if "```" not in text and "~~~" not in text:
        return text
    last = _BLOCKS.parse(f"{text}\n\nnext")[-1]
    return f"{text}\n{last.markup}" if last.type == "fence" else text


def outside_code(text: str, change: Callable[[str], str]) -> str:
    """Apply `change` to each stretch of prose, and leave code as it is."""
    if not _MAY_HOLD_BLOCK.search(text):
        return _outside_inline_code(text, change)
    code_lines = {
        line
        for token in _BLOCKS.parse(text)
        if token.type in ("fence", "code_block") and token.map
        for line in range(*token.map)
    }
    lines = enumerate(re.split(r"\r\n?|\n", text))
    stretches = []
    for is_code, group in groupby(lines, lambda line: line[0] in code_lines):
        stretch = "\n".join(line for _, line in group)
        stretches.append(stretch if is_code else _outside_inline_code(stretch, change))
    return "\n".join(stretches)


def _outside_inline_code(text: str, change: Callable[[str], str]) -> str:
    parts, start = [], 0
    for code in _INLINE_CODE.finditer(text):
        parts += [change(text[start : code.start()]), code[0]]
        start = code.end()
    return "".join([*parts, change(text[start:])])
