"""The `vouch` command. Each command imports its work when it runs, so that --help is instant."""

from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import click

from bot.cli.running import exit_cleanly_on_signals, run

_TIME = click.DateTime(["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"])
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_channel = click.option("--channel", metavar="ID", help="Also use the sources of this channel.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vouch")
def main() -> None:
    """Cited answers from your own documents, in Slack.

    Settings come from the environment and from .env in the current folder.
    """


@main.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
def demo(sources: tuple[str, ...]) -> None:
    """Try Vouch in a local stand-in for Slack. It indexes SOURCE, VOUCH_SOURCES or its manual."""
    exit_cleanly_on_signals()
    from bot.cli.demo import demo

    run(demo, sources, until_stopped=True)


@main.command()
def serve() -> None:
    """Run the bot: over Socket Mode with SLACK_APP_TOKEN, else over HTTP."""
    exit_cleanly_on_signals()
    from bot.cli.operations.serve import serve

    run(serve, until_stopped=True, log_level=None)


@main.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--channel", "channels", multiple=True, metavar="ID", help="Use them only here.")
@click.option("--everyone", is_flag=True, help="Open them to all members.")
@click.option("--mirror", is_flag=True, help="Give each person what they may open at the source.")
@click.option("--base-url", metavar="URL", help="Where the folder is published, for links.")
@click.option("--every", metavar="TIME", help="Sync them this often: 30m, 2h, 1d or off.")
@click.option("--remove", is_flag=True, help="Remove these sources instead.")
@click.option("--confirm", is_flag=True, help="Remove the documents that these sources have lost.")
@click.option(
    "--confirm-audience", is_flag=True, help="Confirm who sees these sources, or all that wait."
)
@click.option("--embed-again", is_flag=True, help="Discard the stored vectors, and make them anew.")
def index(
    sources: tuple[str, ...],
    channels: tuple[str, ...],
    everyone: bool,
    mirror: bool,
    base_url: str | None,
    remove: bool,
    confirm: bool = False,
    confirm_audience: bool = False,
    embed_again: bool = False,
    every: str | None = None,
) -> None:
    """Add folders, files, URLs or connectors, sync every source, and print the report."""
    if not sources and (channels or everyone or mirror or base_url or every or remove or confirm):
        raise click.UsageError("These options apply to the sources that you name. Name one.")
    if bool(channels) + everyone + mirror > 1:
        raise click.UsageError("Give only one of --channel, --everyone and --mirror.")
    if confirm_audience and any(
        (channels, everyone, mirror, base_url, every, remove, confirm, embed_again)
    ):
        raise click.UsageError("--confirm-audience keeps each as it is, and takes no other option.")
    if sources and embed_again:
        raise click.UsageError("--embed-again applies to the whole index. Name no source.")
    from bot.cli.documents.index import confirm_audiences, confirm_removals, index, remove_sources
    from bot.cli.documents.index import embed_again as discard_vectors

    if remove:
        run(remove_sources, sources)
    elif confirm:
        run(confirm_removals, sources)
    elif confirm_audience:
        run(confirm_audiences, sources)
    elif embed_again:
        run(discard_vectors)
    else:
        run(index, sources, channels, everyone, mirror, base_url, every)


@main.command()
@click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE...")
@_json
def read(files: tuple[Path, ...], as_json: bool) -> None:
    """Show what would be indexed from files, with any warnings. It needs no server or model."""
    import asyncio

    from bot.cli.documents.read import read_files

    if not asyncio.run(read_files(files, as_json)):
        raise SystemExit(1)


@main.command()
@click.argument("query", nargs=-1, required=True)
@_json
@_channel
@click.option("--user", metavar="ID", help="Search as this person does in a direct message.")
def search(query: tuple[str, ...], as_json: bool, channel: str | None, user: str | None) -> None:
    """Show the passages that a question finds. With -, read one query a line."""
    from bot.cli.documents.search import search

    run(search, " ".join(query), as_json, channel, user)


@main.command()
@click.argument("question", nargs=-1)
@click.option("--file", "files", multiple=True, type=_FILE, help="Attach a file, for code to read.")
@click.option("--thread", metavar="ID", help="Continue an earlier conversation of this command.")
@_channel
def ask(
    question: tuple[str, ...], files: tuple[Path, ...], thread: str | None, channel: str | None
) -> None:
    """Talk to the assistant in this terminal, where you are the approver."""
    from bot.cli.assistant.ask import ask

    run(ask, " ".join(question), files, thread, channel)


@main.command(name="eval")
@click.argument("file", type=_FILE)
@_json
@_channel
@click.option("--retrieval-only", is_flag=True, help="Do not score a model's written answers.")
def evaluate(file: Path, as_json: bool, channel: str | None, retrieval_only: bool) -> None:
    """Score Vouch on your own questions. It never searches the web."""
    from bot.cli.assistant.evaluate import evaluate

    run(evaluate, file, as_json, channel, retrieval_only)


@main.command()
@click.argument("name", default="assistant")
def graph(name: str) -> None:
    """Print a compiled graph as Mermaid: assistant, agent, quote or glossary.

    The names chat, research and code each give a part of the agent.
    """
    from bot.cli.assistant.diagrams import graph

    run(graph, name)


@main.command()
@click.argument("id")
def thread(id: str) -> None:
    """Show a thread's state, next step and checkpoints. ID is CHANNEL:TS or a link."""
    from bot.cli.assistant.thread import thread

    run(thread, id)


@main.command()
@click.option("--since", type=_TIME, metavar="TIME", help="From this date or time (UTC).")
@click.option("--until", type=_TIME, metavar="TIME", help="Before this date or time (UTC).")
@click.option("--user", metavar="ID", help="Only what this user did.")
@click.option("--action", metavar="NAME", help="Only this action or event: search, refused.")
@_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")
def audit(
    since: datetime | None,
    until: datetime | None,
    user: str | None,
    action: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print the record of requests, decisions, runs and admins' changes."""
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    from bot.cli.operations.audit import audit

    run(audit, since, until, user, action, "json" if as_json else "csv" if as_csv else "table")


@main.command()
@click.option("--url", metavar="URL", help="Vouch's public address, for HTTP without Socket Mode.")
def manifest(url: str | None) -> None:
    """Print the Slack app's manifest, and the link that creates the app from it."""
    from bot.cli.operations.manifest import manifest

    manifest(url)


@main.command()
def doctor() -> None:
    """Check the settings and everything that Vouch depends on. It never searches the web."""
    from bot.cli.operations.doctor import doctor

    doctor()


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Save the whole database to a file. The bot can keep running."""
    from bot.cli.operations.backup import backup

    run(backup, file)


@main.command()
@click.argument("file", type=_FILE, required=False)
@click.option("--done", is_flag=True, help="The database was put back from a snapshot already.")
def restore(file: Path | None, done: bool) -> None:
    """Load a backup into an empty database or a new data folder."""
    from bot.cli.operations.backup import restore

    if bool(file) == done:
        raise click.UsageError("Give either a backup's file or --done.")
    run(restore, file)


@main.command()
def stop() -> None:
    """End the embedded Postgres and Chroma. Their data stays."""
    from bot.cli.operations.stop import stop

    run(stop)


@main.group()
def glossary() -> None:
    """Import or export the team's standard terms."""


@glossary.command(name="import")
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="Also remove the terms and aliases that FILE lacks.")
def import_(file: BinaryIO, replace: bool) -> None:
    """Add the terms of a CSV file with the columns term, meaning, aliases and internal."""
    from bot.cli.documents.glossary import import_terms

    run(import_terms, file, replace)


@glossary.command()
@click.argument("file", type=click.File("wb", lazy=True), default="-")
def export(file: BinaryIO) -> None:
    """Write the glossary as CSV, to FILE or to standard output."""
    from bot.cli.documents.glossary import export_terms

    run(export_terms, file)


@main.command()
@click.argument("words", nargs=-1, required=True, metavar="WORD...")
@_json
def term(words: tuple[str, ...], as_json: bool) -> None:
    """Give the standard term for each word. With -, read one word a line."""
    from bot.cli.documents.glossary import standardise_words

    run(standardise_words, words, as_json)
