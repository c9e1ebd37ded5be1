"""The work of vouch glossary and vouch term."""

from collections.abc import Sequence
from typing import BinaryIO

import click

from bot.cli.terminal import confirm, input_lines, operator, say
from infra import limits
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.glossary import csv_file, store
from infra.glossary.spelling import checked_word
from infra.glossary.types import NamingRules, Result
from infra.postgres.store import open_store
from infra.text import shorten


async def import_terms(settings: Settings, file: BinaryIO, replace: bool) -> None:
    sheet = csv_file.parse(file.read(limits.GLOSSARY_BYTES + 1))
    rules = NamingRules.of(settings)
    async with open_store(settings) as db:
        if replace and (lost := await store.lost_by_replacing(db, sheet, rules)):
            names = shorten(", ".join(lost), 500)
            confirm(f"Terms that would be removed, in whole or in part: {len(lost):,} ({names}).")
        changes = await store.import_sheet(db, sheet, rules, replace=replace, by=operator())
    if sheet.warning:
        say(sheet.warning, err=True)
    say(f"Terms: {changes}")


async def export_terms(settings: Settings, file: BinaryIO) -> None:
    async with open_store(settings) as db:
        file.write(csv_file.export(await store.entries(db)))


async def standardise_words(settings: Settings, words: Sequence[str], as_json: bool) -> None:
    # The graph and the models take seconds to import, which an import or export need not wait for.
    from graphs.glossary.graph import build_cascade, standardise
    from infra.glossary.glossary import Glossary
    from infra.knowledge.knowledge import open_knowledge
    from infra.llm.models import open_models

    words = _checked([*input_lines()] if list(words) == ["-"] else words)
    async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
        cascade = build_cascade(Glossary(settings, db), knowledge, open_models(settings))
        for word in words:
            result = await standardise(cascade, word)
            if as_json:
                click.echo(result.model_dump_json())
            else:
                say(_line(result))


def _checked(words: Sequence[str]) -> Sequence[str]:
    """A bad word stops the list before any of it reaches the model or the admins."""
    for number, word in enumerate(words, 1):
        try:
            checked_word(word)
        except VouchError as error:
            raise VouchError(f"Word {number}: {error}") from error
    return words


def _line(result: Result) -> str:
    if result.term:
        line = f"{result.word} → {result.term} ({result.stage}, {result.confidence:.2f})"
        return f"{line}: {result.meaning}" if result.meaning else line
    closest = ", ".join(f"{c.term} ({c.confidence:.2f})" for c in result.candidates[:3])
    return f"{result.word} → unsure, sent to an admin" + (
        f". Closest: {closest}" if closest else ""
    )
