"""vouch read"""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from bot.cli.terminal import say
from infra import limits
from infra.knowledge.indexing.masking import masked
from infra.knowledge.indexing.passages import passages_of
from infra.readers import Reader
from infra.readers.document import Unreadable
from infra.text import storable


async def read_files(paths: Sequence[Path], as_json: bool) -> bool:
    """Print each file's passages. Returns whether every file could be read."""
    all_read = True
    async with Reader(is_patient=True) as reader:
        for path in paths:
            reading = await _reading(reader, path)
            all_read &= bool(reading["passages"])
            if as_json:
                click.echo(json.dumps(reading, ensure_ascii=False))
            else:
                _print_text(reading)
    return all_read


async def _reading(reader: Reader, path: Path) -> dict[str, Any]:
    """A file that a sync would skip has no passages, and the reason for its warning."""
    source = storable(str(path))
    try:
        document = masked(await reader.read(path.name, _content(path)))
        passages = passages_of(document, None)
    except Unreadable as error:
        return {
            "source": source,
            "title": None,
            "date": None,
            "warning": str(error),
            "passages": [],
        }
    return {
        "source": source,
        "title": document.title,
        "date": document.date and document.date.isoformat(),
        "warning": document.warning,
        "passages": [{"place": passage.place, "text": passage.text} for passage in passages],
    }


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limits.DOCUMENT_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"cannot be opened ({(error.strerror or '').lower()})") from error


def _print_text(reading: dict[str, Any]) -> None:
    say(" · ".join(filter(None, [reading["source"], reading["title"], reading["date"]])), bold=True)
    if reading["warning"]:
        say(f"{'Warning' if reading['passages'] else 'Skipped'}: {reading['warning']}")
    for number, passage in enumerate(reading["passages"], start=1):
        say(f"\n{number}. {passage['place']}".rstrip(), bold=True)
        say(textwrap.indent(passage["text"], "   "))
    say()
