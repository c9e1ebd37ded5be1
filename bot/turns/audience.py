"""What a conversation may see at this moment."""

from collections.abc import Collection

from bot.services import Services
from bot.slack.client import SlackRefused
from bot.slack.ids import is_direct
from infra.conversations import direct
from infra.conversations.threads import Thread
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.postgres.database import Queries


async def scope_of(services: Services, db: Queries, thread: Thread, asker: str) -> Scope:
    policy, channel = services.policy, thread.channel
    members = await policy.is_trusted_channel(channel) and await policy.is_trusted_person(asker)
    # A question that was moved here keeps its channel's documents, while its asker is in it.
    origin = await direct.origin_of(db, thread) if is_direct(channel) else None
    if origin and await is_in(services, asker, origin.channel):
        channel = origin.channel
    return Scope(members=members, channel=channel)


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


async def is_in(services: Services, user: str, channel: str) -> bool:
    try:
        return user in await services.directory.members(channel)
    except SlackRefused:
        return False
