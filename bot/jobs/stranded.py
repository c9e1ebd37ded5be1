"""Close the cards that nobody is left to act on. Slack does not tell us when that happens."""

from bot.services import Services
from bot.turns import dead_ends
from bot.views import notices
from infra.approvals import ledger
from infra.conversations import handoffs


async def close_stranded(services: Services) -> None:
    policy = services.policy
    for request in await ledger.undecided(services.db):
        if not await policy.has_approver(request.spec.name, request.channel, request.asker):
            async with services.db.transaction() as tx:
                name = f"card:{request.id}"
                await dead_ends.close_card(
                    services, tx, request.thread_id, name, notices.NO_APPROVER
                )
    if (waiting := await handoffs.waiting(services.db)) and not await policy.has_expert():
        for asked in waiting:
            name = f"handoff:{asked.id}"
            await dead_ends.close_and_tell(services, asked.thread_id, name, notices.NO_EXPERT)
