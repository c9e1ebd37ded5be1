"""/vouch reindex and /vouch sources."""

from dataclasses import replace

from bot.changes import sources as source_changes
from bot.changes.source_options import SourceOptions, named, parse
from bot.commands.command import Command, choice, confirmation
from bot.jobs.reindex import request_reindex
from bot.jobs.syncs import request_sync
from bot.services import Services
from bot.slack.client import every
from bot.views.admin import audiences, indexing
from bot.views.kit import blocks
from bot.views.kit.blocks import Message
from infra.conversations import audit
from infra.errors import VouchError
from infra.knowledge.sources import connectors, source_store
from infra.knowledge.sources.guard import Guard
from infra.knowledge.types import Audience
from infra.text.catalogue import tr, trn

_CHANNELS_OFFERED = 8
USAGE = (
    "[add LOCATION [#channel… | everyone | mirror] [base=URL] [every=1h] "
    "| remove SOURCE | confirm SOURCE]"
)


async def reindex(services: Services, command: Command) -> list[Message]:
    name = named(command.text)
    source = await source_store.find_source(services.db, name) if name else None
    only = source.location if source else None
    async with services.db.transaction() as tx:
        await audit.record(tx, "requested", actor=command.user, action="reindex", text=only or "")
        await request_reindex(tx, only, command.user, command.response_url)
    return indexing.notice(
        tr(
            "Reindexing {name}. A report follows.",
            name=source.name if source else tr("all sources"),
        )
    )


async def sources(services: Services, command: Command) -> list[Message]:
    match command.split():
        case ("" | "list", ""):
            return await _list(services, command.user)
        case ("add", arguments) if arguments:
            return await _add(services, command, arguments)
        case ("remove", name) if name:
            return await _remove(services, command, named(name))
        case ("confirm", name) if name:
            return await _confirm(services, command, named(name))
        case ("keep", question) if command.confirmed:
            return await _keep(services, command, question)
    raise VouchError("Write /vouch sources {usage}.", usage=USAGE)


async def _list(services: Services, admin: str) -> list[Message]:
    lines = []
    for each in await source_store.list_sources(services.db):
        lines.append(indexing.source(each))
        channel = indexing.channel_of(each.location)
        if channel and not await services.policy.readable(admin, [channel]):
            hint = tr("You cannot pick this channel, so call it `{name}`.", name=each.location)
            lines.append(hint)
    lines = lines or [tr("There are no sources yet.")]
    return blocks.messages(tr("Sources"), blocks.listing(lines))


async def _add(services: Services, command: Command, arguments: str) -> list[Message]:
    options = await _checked(services, command.user, parse(arguments))
    line = f"sources add {arguments}"
    channels = (options.audience and options.audience.channels) or ()
    public = [id for id in channels if not (await services.directory.channel(id)).private]
    if public and not command.confirmed:
        return confirmation(audiences.restricts_nothing(public), tr("Add it anyway"), line)
    try:
        async with services.db.transaction() as tx:
            added = await source_changes.add(
                tx, services.settings, command.user, options, guarded=True
            )
            source = added.source
            await request_reindex(tx, source.location, command.user, command.response_url)
            opened = await source_store.sources_opened_by(tx, source)
    except source_changes.AudienceNeeded as needed:
        labels = audiences.choices(needed.source, await _private_channels(services, command.user))
        return choice(audiences.who_may_see(needed.source), labels, line)
    done = tr(
        "Added {name} for {audience}.",
        name=indexing.name(source),
        audience=indexing.audience(source),
    )
    remarks = [*added.remarks, *(indexing.opening(source, outer) for outer in opened)]
    lines = [f"{done} {tr('A report follows.')}", *map(indexing.as_mrkdwn, remarks)]
    is_private_channel = source.channels == [indexing.channel_of(source.location)]
    offer = audiences.mirror_offer(source) if is_private_channel else []
    return blocks.messages(done, [*map(blocks.section, lines), *offer])


async def _checked(services: Services, admin: str, options: SourceOptions) -> SourceOptions:
    if not await _only_narrows(services, options):
        await connectors.check(options.location, Guard(services.settings.source_allow))
    if channel := indexing.channel_of(options.location):
        if not await services.policy.readable(admin, [channel]):
            raise await services.policy.refusal(admin, "sources", indexing.NOT_YOUR_CHANNEL)
        sources = await source_store.list_sources(services.db)
        was_mirror = any(each.mirror for each in sources if each.location == options.location)
        is_mirror = options.audience.mirror if options.audience else was_mirror
        if not is_mirror and (await services.directory.channel(channel)).private:
            # Its messages stay in it whatever is asked for, and the reply should say so.
            options = replace(options, audience=Audience(channels=(channel,)))
    for channel in (options.audience and options.audience.channels) or ():
        await _require_served(services, channel)
    return options


async def _only_narrows(services: Services, options: SourceOptions) -> bool:
    """An admin may restrict an operator's source, though they could not have added it."""
    channels = options.audience and options.audience.channels
    if not channels or options != SourceOptions(options.location, options.audience):
        return False
    return any(
        each.location == options.location
        and (each.channels is None or {*channels} <= {*each.channels})
        for each in await source_store.list_sources(services.db)
    )


async def _require_served(services: Services, channel: str) -> None:
    """Refuse to restrict documents to a channel that would never get them."""
    found = await services.directory.channel(channel)
    if not found.name:
        raise VouchError(
            "{channel} is not a channel that I can see. Pick it from Slack's "
            "suggestions, and invite Vouch if it is private.",
            channel=f"slack:{channel}",
        )
    if found.shared and not await services.policy.is_trusted_channel(channel):
        raise VouchError(
            "#{name} is shared with another company, so it gets no documents. An "
            "admin can allow it with /vouch outsiders add.",
            name=found.name,
        )


async def _private_channels(services: Services, admin: str) -> dict[str, str]:
    """The names of some that hold both the admin and Vouch, by id."""
    listed = await every(
        services.slack,
        "users.conversations",
        "channels",
        user=admin,
        types="private_channel",
        exclude_archived="true",
    )
    own = [each for each in listed if not each.get("is_ext_shared")]
    return {each["id"]: each["name"] for each in own[:_CHANNELS_OFFERED]}


async def _keep(services: Services, command: Command, question: str) -> list[Message]:
    """The button of `audiences.notice`."""
    async with services.db.transaction() as tx:
        listed = await source_store.list_sources(tx)
        if not (source := next((each for each in listed if each.question == question), None)):
            raise VouchError(source_changes.SETTLED)
        await source_changes.confirm_audience(tx, command.user, source)
        await request_sync(tx, source.id)
    kept = tr(
        "Confirmed {name} for {audience}.",
        name=indexing.name(source),
        audience=indexing.audience(source),
    )
    return blocks.messages(kept, [blocks.section(kept)])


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
            question += f"\n{indexing.as_mrkdwn(warnings, 2_000)}"
        return confirmation(question, tr("Remove"), f"sources {command.text}")
    async with services.db.transaction() as tx:
        source = await source_changes.remove(tx, command.user, name)
    return indexing.notice(
        tr("Removed {name}. Its documents are no longer used.", name=source.name)
    )


async def _confirm(services: Services, command: Command, name: str) -> list[Message]:
    if (source := await source_store.find_source(services.db, name)).doubt:
        return [audiences.notice(source)]
    async with services.db.transaction() as tx:
        source = await source_changes.confirm_removal(tx, command.user, name)
        await request_reindex(tx, source.location, command.user, command.response_url)
    return indexing.notice(
        tr("Removing the documents that {name} has lost. A report follows.", name=source.name)
    )
