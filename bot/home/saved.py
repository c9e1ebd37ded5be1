"""Which saved answers a curator may see and change."""

from collections.abc import Sequence

from bot.services import Services
from infra.knowledge.saved_answers import SavedAnswer


async def editable(
    services: Services, user: str, answers: Sequence[SavedAnswer]
) -> list[SavedAnswer]:
    """Their own too, since an expert may have answered from outside a private channel."""
    channels = [channel for each in answers for channel in each.channels or []]
    readable = await services.policy.readable(user, channels) if channels else set()
    return [
        each
        for each in answers
        if each.channels is None or each.author_id == user or readable & {*each.channels}
    ]
