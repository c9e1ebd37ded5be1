"""/vouch reindex and /vouch sources."""

from typing import NoReturn

from bot.changes import sources as source_changes
from bot.commands.command import Command, confirmation
from bot.commands.lists import require_served
from bot.jobs.reindex import request_reindex
from bot.services import Services
from bot.slack.ids import is_channel
from bot.slack.markup import referenced_id
from bot.views.admin import indexing
from bot.views.kit import blocks
from bot.views.kit.blocks import Message
from infra.conversations import audit
from infra.errors import VouchError
from infra.knowledge.sources import connectors, source_store
from infra.knowledge.sources.guard import Guard
from infra.knowledge.store.schedules import seconds_of
from infra.knowledge.types import Audience
from infra.text.catalogue import tr, trn
from infra.text.mrkdwn import as_typed

USAGE = (
    "[add LOCATION [#channel… | everyone] [base=URL] [every=1h] | remove SOURCE | confirm SOURCE]"
)


async def reindex(services: Services, command: Command) -> list[Message]:
    name = _named(command.text)
    source = await source_store.find_source(services.db, name) if name else None
    only = source.location if source else None
    async with services.db.transaction() as tx:
        await audit.record(tx, "requested", actor=command.user, action="reindex", text=only or "")
        await request_reindex(tx, only, command.user, command.response_url)
    return blocks.notice(
        tr(
            "Reindexing {name}. A report follows.",
            name=source.name if source else tr("all sources"),
        )
    )


async def sources(services: Services, command: Command) -> list[Message]:
    match command.split():
        case ("" | "list", ""):
            listed = await source_store.list_sources(services.db)
            lines = [indexing.source(each) for each in listed] or [tr("There are no sources yet.")]
            return blocks.messages(tr("Sources"), blocks.listing(lines))
        case ("add", arguments) if arguments:
            return await _add(services, command, arguments)
        case ("remove", name) if name:
            return await _remove(services, command, _named(name))
        case ("confirm", name) if name:
            return await _confirm(services, command, _named(name))
    raise VouchError("Write /vouch sources {usage}.", usage=USAGE)


async def _add(services: Services, command: Command, arguments: str) -> list[Message]:
    location, audience, base_url, every = _parse(arguments)
    await connectors.check(location, Guard(services.settings.source_allow))
    channel = location.removeprefix("slack:")
    if channel != location:
        if not await services.policy.readable(command.user, [channel]):
            raise await services.policy.refusal(command.user, "sources", indexing.NOT_YOUR_CHANNEL)
        if (await services.directory.channel(channel)).private:
            # Its messages stay in it whatever is asked for, and the reply should say so.
            audience = Audience(channels=(channel,))
    for channel in (audience and audience.channels) or ():
        await require_served(services, channel)
    async with services.db.transaction() as tx:
        source = await source_changes.add(
            tx,
            command.user,
            location,
            audience=audience,
            base_url=base_url,
            guarded=True,
            every=every,
        )
        await request_reindex(tx, source.location, command.user, command.response_url)
        opened = await source_store.sources_opened_by(tx, source)
    added = tr(
        "Added {name} for {audience}.",
        name=indexing.name(source),
        audience=indexing.audience(source.channels),
    )
    lines = [*indexing.caveats(source), *(indexing.opening(source, outer) for outer in opened)]
    warnings = [blocks.escape(line, 1_500) for line in lines]
    return blocks.messages(
        added, [*map(blocks.section, [f"{added} {tr('A report follows.')}", *warnings])]
    )


async def _remove(services: Services, command: Command, name: str) -> list[Message]:
    if not command.confirmed:
        source = await source_store.find_source(services.db, name)
        question = trn(
            "Remove the source {name} and its {count:,} document?",
            "Remove the source {name} and its {count:,} documents?",
            source.documents,
            name=indexing.name(source),
        )
        opened = await source_store.opened_without(services.db, source)
        if warnings := "\n".join(indexing.reopening(opened)):
            question += f"\n{blocks.escape(warnings, 2_000)}"
        return confirmation(question, tr("Remove"), f"sources {command.text}")
    async with services.db.transaction() as tx:
        source = await source_changes.remove(tx, command.user, name)
    return blocks.notice(tr("Removed {name}. Its documents are no longer used.", name=source.name))


async def _confirm(services: Services, command: Command, name: str) -> list[Message]:
    async with services.db.transaction() as tx:
        source = await source_changes.confirm_removal(tx, command.user, name)
        await request_reindex(tx, source.location, command.user, command.response_url)
    return blocks.notice(
        tr("Removing the documents that {name} has lost. A report follows.", name=source.name)
    )


def _parse(arguments: str) -> tuple[str, Audience | None, str | None, int | None]:
    """Options are taken from the end, so that a folder's name may hold spaces."""
    words = arguments.split(" ")
    channels: list[str] = []
    audience = base_url = every = None
    while len(words) > 1:
        word = words[-1].rstrip(",")
        if word.startswith("base="):
            base_url = as_typed(word.removeprefix("base="))
        elif word.startswith("every="):
            every = seconds_of(word.removeprefix("every="))
        elif word == "everyone":
            audience = Audience()
        elif (id := referenced_id(word)) and is_channel(id):
            channels.insert(0, id)
        elif word.startswith(("#", "<")):
            # Passing it over would open the source to everyone.
            _refuse_as_channel(word)
        elif word:
            break
        words.pop()
    location = _named(" ".join(words)).strip("\"'`“” ")
    if location.startswith("#"):
        _refuse_as_channel(location)
    return location, Audience(channels=tuple(channels)) if channels else audience, base_url, every


def _refuse_as_channel(word: str) -> NoReturn:
    raise VouchError(
        "{name} is not a channel. Pick it from Slack's suggestions.", name=as_typed(word)
    )


def _named(text: str) -> str:
    """A source as it was typed. A channel that was picked from the suggestions is its own name."""
    mention = text.removeprefix("slack:")
    channel = mention.startswith("<#") and referenced_id(mention)
    return f"slack:{channel}" if channel else as_typed(text)
