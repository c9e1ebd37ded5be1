"""Bring the Korean catalogue up to date with the source: `python -m scripts.catalogue`.

New sentences are added without a translation, and those no longer used are removed.
"""

import ast
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import write_po

from infra.text.catalogue import catalogue

CHECKOUT = Path(__file__).resolve().parents[1]
FILE = CHECKOUT / "infra" / "text" / "ko.po"
MARKERS = {"tr": None, "mark": None, "trn": (1, 2), "trc": ((1, "c"), 2)}
# Errors raised here reach only the terminal, the log or a model, and stay English.
NOT_IN_SLACK = (
    "bot/changes/configured.py",
    "bot/cli/",
    "bot/ops/",
    "bot/policy/approvers.py",
    "bot/runtime.py",
    "bot/slack/client.py",
    "bot/slack/connection.py",
    "bot/wiring.py",
    "graphs/",
    "infra/approvals/schema.py",
    "infra/config/",
    "infra/knowledge/embedding/models/",
    "infra/knowledge/search/",
    "infra/llm/",
    "infra/localslack/",
    "infra/postgres/",
    "infra/sandbox/backends.py",
    "infra/sandbox/syscalls.py",
    "infra/sandbox/interpreter.py",
    "infra/sandbox/selftest.py",
    "infra/sandbox/tool.py",
    "infra/servers/",
    "infra/tools/mcp/config.py",
    "infra/tools/mcp/connection.py",
    "infra/tools/mcp/servers.py",
)


def sources() -> Iterator[Path]:
    for package in ("bot", "graphs", "infra"):
        yield from sorted((CHECKOUT / package).rglob("*.py"))


def errors() -> set[str]:
    """The project's own exceptions."""
    text = "".join(path.read_text("utf-8") for path in sources())
    classes = re.findall(r"^class (\w+)\((\w+)", text, re.MULTILINE)
    found = {"Exception"}
    while more := {name for name, base in classes if base in found} - found:
        found |= more
    # TooLate is raised with mrkdwn that is already translated.
    return found - {"Exception", "TooLate"}


def reaches_slack(path: Path) -> bool:
    return not path.relative_to(CHECKOUT).as_posix().startswith(NOT_IN_SLACK)


def calls(
    file: BinaryIO, keywords: Container[str], *_: object, **__: object
) -> Iterator[tuple[Any, ...]]:
    """An extractor for Babel, whose own misses calls in f-strings and in other calls' lists."""
    for node in ast.walk(ast.parse(file.read())):
        match node:
            case ast.Call(ast.Name(name), given) if name in keywords:
                texts = [each.value if isinstance(each, ast.Constant) else None for each in given]
                if any(texts):
                    yield node.lineno, name, tuple(texts), []


def extracted() -> Catalog:
    template, with_errors = Catalog(), MARKERS | dict.fromkeys(errors()) | {"InvalidField": (2,)}
    for path in sources():
        keywords = with_errors if reaches_slack(path) else MARKERS
        for _, id, _, context in extract_from_file(calls, path, keywords):
            if re.search("[a-z]", re.sub(r"\{.*?\}", "", str(id))):
                template.add(id, context=context)
    return template


def update(korean: Catalog) -> list[str]:
    """Write the catalogue, and return the sentences that lack a translation."""
    used = {(message.id, message.context): message for message in extracted() if message.id}
    for message in [*korean]:
        if message.id and (message.id, message.context) not in used:
            korean.delete(message.id, message.context)
    for id, context in used:
        korean.add(id, context=context)
    for message in korean:
        message.flags.clear()
    header = FILE.read_bytes().partition(b"\n\n")[0]
    with FILE.open("wb") as file:
        file.write(header + b"\n\n")
        write_po(file, korean, width=0, omit_header=True, sort_output=True, no_location=True)
    return [str(message.id) for message in korean if message.id and not any(message.string or "")]


if __name__ == "__main__":
    for sentence in update(catalogue("ko")):
        print(f"Translate: {sentence}")
