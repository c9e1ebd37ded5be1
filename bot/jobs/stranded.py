"""Close the cards that nobody is left to act on. Slack does not tell us when that happens."""

import asyncio

import structlog

from bot.services import Services
from bot.turns import dead_ends
from bot.views import notices
from infra.approvals import ledger
from infra.conversations import handoffs
from infra.postgres import schedule
from infra.retry import is_cancelled

log = structlog.get_logger()

ROUND_SECONDS = 60


async def watch_for_stranded_requests(services: Services) -> None:
    while not is_cancelled():
        await asyncio.sleep(ROUND_SECONDS)
        try:
            if await schedule.claim_if_due(services.db, "stranded", ROUND_SECONDS / 2):
                await close_stranded(services)
        except Exception as error:
            log.error("janitor_failed", exc_info=error)


async def close_stranded(services: Services) -> None:
    policy = services.policy
    for request in await ledger.undecided(services.db):
        if not await policy.has_approver(request.spec.name, request.channel, request.asker):
            async with services.db.transaction() as tx:
                name = f"card:{request.id}"
                await dead_ends.close_card(
                    services, tx, request.thread_id, name, notices.NO_APPROVER
                )
    if not await policy.has_expert():
        for asked in await handoffs.waiting(services.db):
            name = f"handoff:{asked.id}"
            await dead_ends.close_and_tell(services, asked.thread_id, name, notices.NO_EXPERT)
