"""What a conversation may see at the moment when something is posted there."""

from collections.abc import Collection

from bot.services import Services
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.postgres.database import Queries


async def may_show(
    services: Services,
    db: Queries,
    channel: str,
    asker: str,
    documents: Collection[str],
    *,
    ask_slack: bool = True,
) -> bool:
    """Whether text that draws on those documents is still for that conversation."""
    if not documents:
        return True
    if ask_slack:
        services.directory.refresh(channel, sparingly=True)
    policy = services.policy
    members = await policy.is_trusted_channel(channel) and await policy.is_trusted_person(asker)
    return not await Access(db, Scope(members=members, channel=channel)).lost(documents)
