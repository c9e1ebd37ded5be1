"""The services' own markup, turned into formats that the readers know."""

import re
from collections.abc import Iterator
from html import escape

from infra.readers.tables import pipe_table

# In order. Each turns one of Confluence's own elements into HTML.
_STORAGE = {
    r'<ac:parameter ac:name="title">([^<]*)</ac:parameter>': r"<strong>\1</strong> ",
    r"<ac:(parameter|placeholder|task-id|task-uuid|adf-attribute|adf-fallback)\b[^>]*(?<!/)>"
    r"(?:(?!<ac:\1\b).)*?</ac:\1>": "",
    r"<ri:[^>]*>(?=\s*<ac:(?:plain-text-)?link-body)": "",
    r'<ri:\w+ [^>]*?ri:(?:content-title|filename)="([^"]*)"[^>]*>(?=\s*</ac:link>)': r"\1",
    r'<time [^>]*?datetime="([^"]*)"[^>]*>': r"\1",
    # A table of ticks and crosses would otherwise be a table of empty cells.
    r'<ac:emoticon [^>]*?ac:name="tick"[^>]*>': "✓",
    r'<ac:emoticon [^>]*?ac:name="cross"[^>]*>': "✗",
    r'<ac:emoticon [^>]*?ac:emoji-fallback="([^"]*)"[^>]*>': r"\1",
    r'<ac:emoticon [^>]*?ac:name="([^"]*)"[^>]*>': r":\1:",
    r"<ac:task-status>complete</ac:task-status>": "[x] ",
    r"<ac:task-status>incomplete</ac:task-status>": "[ ] ",
    r"<(/?)ac:task-list\b[^>]*>": r"<\1ul>",
    r"<(/?)ac:task>": r"<\1li>",
    r"<(/?)ac:plain-text-body>": r"<\1pre>",
    r"<(/?)ac:(?:rich-text-body|layout-cell)>": r"<\1div>",
    r"</?(?:ac|ri):[^>]*>": "",
}


def html_of_storage(storage: str) -> str:
    """A Confluence page as it is stored, with no macro run.

    The rendered views would pull in other pages and Jira's issues with the rights of Vouch's own
    account, restricted ones included.
    """
    html = re.sub(r"(?s)<!\[CDATA\[(.*?)(?:\]\]>|\Z)", lambda data: escape(data[1]), storage)
    for element, replacement in _STORAGE.items():
        html = re.sub(element, replacement, html, flags=re.S)
    return f'<meta charset="utf-8"><main>{html}</main>'


_NOTION_TAGS = (
    "callout|details|summary|columns|column|span|page|database|mention-[a-z-]+|synced_block"
    "|empty-block|table_of_contents|unknown|file|pdf|video|audio|meeting-notes|notes|transcript"
)
_NOTION_TAG = re.compile(rf"`[^`]*`|\\.|(</?(?:{_NOTION_TAGS})(?: [^<>]*)?/?>)")
_DATE = re.compile(r'<mention-date [^<>]*?start="([^"]*)"(?:[^<>]*? end="([^"]*)")?[^<>]*>')
_ATTRIBUTES = re.compile(r'(?<!\\)\{(?:\w+="[^"]*" ?)+\}$')
_ITEM = re.compile(r"(?:-|\d+\.) ")


def markdown_of_notion(text: str) -> str:
    """Notion has a block on each line, children under tabs, and tags for what Markdown lacks."""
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
        elif block.startswith("<synced_block_reference") and not block.endswith("/>"):
            # Its text is another page's, whose readers may be fewer.
            _until("</synced_block_reference>", lines)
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
    text = _DATE.sub(lambda date: " – ".join(filter(None, date.groups())), text)
    text = _NOTION_TAG.sub(lambda found: "" if found[1] else found[0], text)
    return _ATTRIBUTES.sub("", text.strip()).strip()
