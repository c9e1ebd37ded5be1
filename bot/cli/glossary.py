"""vouch glossary and vouch term. Each imports its work when it runs, to keep --help instant."""

from typing import BinaryIO

import click

from bot.cli.running import run


@click.group()
def glossary() -> None:
    """Import or export the team's standard terms."""


@glossary.command(name="import")
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Also remove the terms and aliases that FILE lacks.")
def import_(file: BinaryIO, replace: bool) -> None:
    """Add the terms of a CSV file with the columns term, meaning, aliases and internal."""
    from bot.cli.terms import import_terms

    run(import_terms, file, replace)


@glossary.command()
@click.argument("file", type=click.File("wb", lazy=True), default="-")
def export(file: BinaryIO) -> None:
    """Write the glossary as CSV, to FILE or to standard output."""
    from bot.cli.terms import export_terms

    run(export_terms, file)


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def term(words: tuple[str, ...], as_json: bool) -> None:
    """Give the standard term for each word. With -, read one word a line."""
    from bot.cli.terms import standardise_words

    run(standardise_words, words, as_json)
