"""Notion's Markdown, turned into the common kind.

It has a block on each line, children under tabs, and tags for what Markdown lacks.
"""

import re
from collections.abc import Iterator

from infra.readers.outline import left_out
from infra.readers.tables import pipe_table

_WRAPPERS = (
    "callout|details|summary|columns|column|span|page|database|synced_block|empty-block|tabs|tab"
    "|table_of_contents|meeting-notes|notes|transcript"
)
_FILES = ("file", "pdf", "video", "audio")
_TAG = re.compile(
    rf"`[^`]*`|\\.|<(?P<closing>/?)(?P<name>{_WRAPPERS}|{'|'.join(_FILES)}|mention-[a-z-]+|unknown"
    r"|embed|synced_block_reference)(?P<attributes> [^<>]*?)?(?P<empty>/?)>"
)
_ATTRIBUTES = re.compile(r'(?<!\\)\{(?:\w+="[^"]*" ?)+\}$')
_ITEM = re.compile(r"(?:-|\d+\.) ")
# Its text is another page's, whose readers may be fewer.
_COPY = left_out("a copy of another page's block")


def markdown_of(text: str) -> str:
    blocks: list[str] = []
    items: list[int] = []
    lines = iter(text.split("\n"))
    for line in lines:
        block = line.lstrip("\t")
        depth = len(line) - len(block)
        items = [outer for outer in items if outer < depth]
        if fence := re.match("`{3,}", block):
            code = (each.removeprefix("\t" * depth) for each in _until(fence[0], lines))
            blocks.append("\n".join([block, *code, fence[0]]))
        elif re.match(r"<table[ >]", block):
            rows = re.findall(r"(?s)<tr\b.*?</tr>", "\n".join(_until("</table>", lines)))
            cells = (re.findall(r"(?s)<t[dh]\b[^>]*>(.*?)</t[dh]>", row) for row in rows)
            table = [[_inline(cell).replace("\\|", "|") for cell in row] for row in cells]
            blocks.append(pipe_table(table))
        elif block.startswith("<synced_block_reference"):
            if not block.endswith(("/>", "</synced_block_reference>")):
                _until("</synced_block_reference>", lines)
            blocks.append(_COPY)
        elif block := _inline(block):
            blocks.append("    " * len(items) + block)
            if _ITEM.match(block):
                items.append(depth)
    return "\n\n".join(blocks)


def _until(end: str, lines: Iterator[str]) -> list[str]:
    taken = []
    for line in lines:
        if line.strip() == end:
            break
        taken.append(line)
    return taken


def _inline(text: str) -> str:
    text = re.sub(r"(<mention-[^<>]*?)></mention-[a-z-]+>", r"\1/>", text)
    return _ATTRIBUTES.sub("", _TAG.sub(_in_place_of, text).strip()).strip()


def _in_place_of(tag: re.Match[str]) -> str:
    if not (name := tag["name"]):
        return tag[0]
    if tag["closing"]:
        return ""
    given = dict(re.findall(r'([\w-]+)="([^"]*)"', tag["attributes"] or ""))
    if name == "mention-date":
        ends = (f"{given.get(end, '')} {given.get(f'{end}Time', '')}" for end in ("start", "end"))
        zone = f" ({given['timeZone']})" if "timeZone" in given else ""
        return " – ".join(filter(None, map(str.strip, ends))) + zone if tag["empty"] else ""
    if name.startswith("mention-") and tag["empty"]:
        # The title of a page may be the secret, so it is not looked up.
        is_page = name != "mention-user" and given.get("url", "").startswith("https://")
        return given["url"] if is_page else left_out(f"the name of a mentioned {name[8:]}")
    if name in (*_FILES, "embed", "unknown"):
        return left_out(f"{given.get('alt') or name} block") + " " * (not tag["empty"])
    return f"**{given['title']}**" if name == "tab" and "title" in given else ""
