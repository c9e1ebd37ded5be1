"""What a conversation may see at this moment."""

from collections.abc import Collection

from bot.services import Services
from bot.slack.client import SlackRefused
from bot.slack.ids import is_direct
from infra.conversations.threads import Thread
from infra.conversations.turns import direct
from infra.knowledge.access import people
from infra.knowledge.corrections import Standing
from infra.knowledge.search.access import Access
from infra.knowledge.store.references import references
from infra.knowledge.types import OUTSIDERS, Scope
from infra.postgres.database import Queries


async def scope_of(services: Services, db: Queries, thread: Thread, asker: str) -> Scope:
    policy, channel = services.policy, thread.channel
    members = await policy.is_trusted_channel(channel) and await policy.is_trusted_person(asker)
    person = await _whose_rights(services, db, channel, asker) if members else OUTSIDERS
    # A question that was moved here keeps its channel's documents, while its asker is in it.
    origin = await direct.origin_of(db, thread) if is_direct(channel) else None
    if origin and await is_in(services, asker, origin.channel):
        channel = origin.channel
    return Scope(members=members, channel=channel, person=person)


async def may_show(
    services: Services,
    db: Queries,
    thread: Thread,
    asker: str,
    documents: Collection[str],
    *,
    ask_slack: bool = True,
) -> bool:
    """Whether text that draws on those documents is still for that conversation."""
    if not documents:
        return True
    if ask_slack:
        services.directory.refresh(thread.channel, sparingly=True)
    return not await Access(db, await scope_of(services, db, thread, asker)).lost(documents)


async def own_scope(services: Services, db: Queries, user: str) -> Scope:
    """What that person may see in a direct message."""
    if account := (await services.directory.person(user)).account:
        await people.note(db, [account])
    return Scope(members=await services.policy.is_trusted_person(user), person=user)


async def readable_by(services: Services, user: str, passages: Collection[Standing]) -> set[int]:
    """Those that the person could be shown, in a direct message or in some channel of theirs."""
    db, scope = services.db, await own_scope(services, services.db, user)
    held = {each.id: references(each.document_id)[0] for each in passages}
    hidden = await (own := Access(db, scope)).lost({*held.values()})
    if hidden and scope.members:
        for channel in await services.policy.readable(user, await own.channels_given(hidden)):
            hidden = await Access(db, scope.model_copy(update={"channel": channel})).lost(hidden)
    return {id for id, reference in held.items() if reference not in hidden}


async def _whose_rights(services: Services, db: Queries, channel: str, asker: str) -> str | None:
    """An admin's leave for guests and outsiders does not reach into a mirror."""
    directory = services.directory
    if is_direct(channel):
        return (await own_scope(services, db, asker)).person
    has_outsiders = (
        (await directory.person(asker)).outsider
        or (await directory.channel(channel)).shared
        or await directory.outsiders_in(channel)
    )
    return OUTSIDERS if has_outsiders else None


async def is_in(services: Services, user: str, channel: str) -> bool:
    try:
        return user in await services.directory.members(channel)
    except SlackRefused:
        return False
