"""vouch search"""

import json
import textwrap

import click

from bot.cli.terminal import input_lines, say
from bot.policy.roles import Policy
from bot.slack.client import open_slack
from bot.slack.connection import identify
from bot.slack.directory import Directory
from infra import limits
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.glossary.glossary import Glossary
from infra.glossary.widening import WideningSearcher
from infra.knowledge.access import people
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.store.withholding import count_withheld
from infra.knowledge.types import Findings, Scope
from infra.postgres.database import Database, Queries
from infra.postgres.store import open_store
from infra.text import clean


async def warn_of_withheld(db: Queries) -> None:
    """With no bot running, nothing syncs, and no admin is told."""
    if count := await count_withheld(db):
        say(f"Sources withheld: {count:,}. `vouch index` syncs them, or says why not.", err=True)


async def search(
    settings: Settings, query: str, as_json: bool, channel: str | None, user: str | None
) -> None:
    async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
        searcher = WideningSearcher(knowledge, Glossary(settings, db))
        members = not user or await _is_trusted(settings, db, user)
        scope = Scope(members=members, channel=channel, person=user)
        if not (await knowledge.status()).passages:
            say("Nothing is indexed yet. Run `vouch index FOLDER`.", err=True)
        await warn_of_withheld(db)
        for each in input_lines() if query == "-" else [clean(query)]:
            if len(each) > limits.QUESTION_LENGTH:
                raise VouchError(f"A query has at most {limits.QUESTION_LENGTH:,} characters.")
            findings = await searcher.search(each, scope)
            (_print_json if as_json else _print_text)(each, findings)


async def _is_trusted(settings: Settings, db: Database, user: str) -> bool:
    """Without a token, what the last sync heard from Slack must do."""
    if not settings.slack_bot_token:
        account = await people.account_of(db, user)
        is_trusted = bool(account and account.is_member)
    else:
        async with open_slack(settings) as slack:
            directory = Directory(slack, await identify(slack))
            if account := (await directory.person(user)).account:
                await people.note(db, [account])
            is_trusted = await Policy(settings, directory, db).is_trusted_person(user)
    if not account:
        raise VouchError(f"Vouch knows nobody in Slack with the id {user!r}.")
    return is_trusted


def _print_json(query: str, findings: Findings) -> None:
    inner = {"id", "position", "document_id"}
    passages = [passage.model_dump(mode="json", exclude=inner) for passage in findings.passages]
    line = {"query": query, "answerable": findings.answerable, "passages": passages}
    click.echo(json.dumps(line, ensure_ascii=False))


def _print_text(query: str, findings: Findings) -> None:
    say(query, bold=True)
    say(
        "The documents seem to answer this." if findings.answerable else "The documents fall short."
    )
    for rank, passage in enumerate(findings.passages, 1):
        where = " · ".join(filter(None, [passage.source, passage.place]))
        say(f"\n{rank}. {where} ({passage.score:.2f})", bold=True)
        say(textwrap.indent(passage.text, "   "))
    say()
