"""/vouch: which word runs what, and who may use it."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog
from slack_bolt.async_app import AsyncAck

from bot.commands import channels, erasure, general, glossary, lists, rights, sources
from bot.commands.command import CANCEL, Command
from bot.listeners.interactions import (
    Click,
    Handlers,
    Listener,
    Payload,
    ends_in_time,
    explain,
    in_their_language,
)
from bot.services import Services
from bot.slack.client import SlackError
from bot.views.actions import Button
from bot.views.admin.indexing import with_channels
from bot.views.kit import blocks
from bot.views.kit.blocks import Message, escape, listing, messages, section
from infra.text.catalogue import mark, tr

log = structlog.get_logger()


@dataclass(frozen=True)
class Subcommand:
    run: Callable[[Services, Command], Awaitable[list[Message]]]
    usage: str
    purpose: str
    for_admins: bool = False


async def _help(services: Services, command: Command) -> list[Message]:
    lines = [
        tr(
            "Mention me with a question, or send me a direct message. I answer from the team's "
            "documents and cite them. Follow-ups in the thread need no mention. I ask an approver "
            "before I search the web or run code."
        ),
        *(
            f"• `/vouch {escape(f'{word} {each.usage}'.strip())}`: {tr(each.purpose)}"
            + (f" {tr('(admins)')}" if each.for_admins else "")
            for word, each in SUBCOMMANDS.items()
        ),
    ]
    return messages(lines[0], listing(lines))


SUBCOMMANDS = {
    "help": Subcommand(_help, "", mark("this list")),
    "status": Subcommand(general.status, "", mark("what is indexed, and what is switched on")),
    "settings": Subcommand(general.settings, "", mark("your language, answer length and notes")),
    "term": Subcommand(
        glossary.term, "WORD", mark("the standard term for a word, and its meaning")
    ),
    "reindex": Subcommand(sources.reindex, "[source]", mark("read the sources again"), True),
    "sources": Subcommand(
        sources.sources, sources.USAGE, mark("list, add or remove sources"), True
    ),
    "channel": Subcommand(channels.channel, channels.USAGE, mark("a channel's own settings"), True),
    "rehearse": Subcommand(
        channels.rehearse, "#channel", mark("see what I would have answered there"), True
    ),
    "access": Subcommand(
        rights.access, rights.ACCESS_USAGE, mark("why someone gets a document, or does not"), True
    ),
    "match": Subcommand(
        rights.match, rights.MATCH_USAGE, mark("match people to their other accounts"), True
    ),
    "glossary": Subcommand(glossary.glossary, glossary.USAGE, mark("the glossary as CSV"), True),
    "topics": Subcommand(
        lists.topics, "[add|remove TOPIC]", mark("topics that go to a person"), True
    ),
    "outsiders": Subcommand(
        lists.outsiders, "[add|remove @guest|#channel]", mark("who is treated as a member"), True
    ),
    "erase": Subcommand(erasure.erase, "@person|THREAD_LINK", mark("erase conversations"), True),
}


def on_command(services: Services) -> Listener:
    async def listen(ack: AsyncAck, body: Payload) -> None:
        running = asyncio.create_task(_run(services, body))
        in_time = await ends_in_time(running)
        pages = running.result() if in_time else []
        await (ack(**pages[0]) if pages else ack())
        try:
            for page in pages[1:] if in_time else await running:
                await services.slack.reply_to(body["response_url"], **page)
        except SlackError as error:
            log.warning("command_reply_lost", reason=str(error))

    return in_their_language(services, listen)


async def confirm(services: Services, click: Click) -> None:
    """Run the command that asked first, and put its reply in the question's place."""
    word, _, rest = click.value.partition(" ")
    command = Command(click.user, rest, click.trigger_id, click.response_url, confirmed=True)
    if word == CANCEL:
        [reply] = blocks.notice(tr("Nothing was changed."))
    else:
        [reply] = await _dispatch(services, word, command)
    try:
        await services.slack.reply_to(click.response_url, replace_original=True, **reply)
    except SlackError as error:
        log.warning("command_reply_lost", reason=str(error))


async def _run(services: Services, body: Payload) -> list[Message]:
    # Slack puts no-break spaces beside the links and mentions in pasted text.
    word, _, rest = re.sub(r"\s", " ", body.get("text", "")).strip().partition(" ")
    command = Command(body["user_id"], rest.strip(), body["trigger_id"], body["response_url"])
    return await _dispatch(services, word, command)


async def _dispatch(services: Services, word: str, command: Command) -> list[Message]:
    subcommand = SUBCOMMANDS.get(word.lower() or "help")
    if subcommand is None:
        return blocks.notice(
            tr("I have no command called {word}. /vouch help lists them.", word=word)
        )
    try:
        if subcommand.for_admins:
            await services.policy.require_admin(command.user, word.lower())
        return await subcommand.run(services, command)
    except Exception as error:
        explanation = with_channels(explain(error))
        return messages(explanation, [section(explanation)])


HANDLERS = Handlers({Button.CONFIRM_COMMAND: confirm})
