"""Hold open cards and grants against the rules and roles as they are now."""

from bot.policy.approvers import quorum_of
from bot.policy.grants import in_force
from bot.services import Services
from bot.turns.posting import dead_ends
from bot.views import notices
from infra.approvals import ledger, votes
from infra.conversations import handoffs


async def raise_quorums(services: Services) -> None:
    """At a start, since the settings change only then."""
    for card in await ledger.undecided(services.db):
        quorum = max(quorum_of(services.settings, spec.name) for spec in card.tools)
        if quorum > card.lead.quorum and not card.lead.spec.signs_in:
            await votes.raise_quorum(services.db, card.id, quorum)


async def close_stranded(services: Services) -> None:
    """Close the cards that nobody is left to act on."""
    policy = services.policy
    for card in await ledger.undecided(services.db):
        lead, names = card.lead, (spec.name for spec in card.tools if not spec.signs_in)
        if not all([await policy.has_approver(name, lead.channel, lead.asker) for name in names]):
            async with services.db.transaction() as tx:
                name = f"card:{card.id}"
                await dead_ends.close_card(services, tx, lead.thread_id, name, notices.NO_APPROVER)
    await handoffs.close_outdated_disputes(services.db)
    for asked in await handoffs.waiting(services.db):
        if not (asked.passage_id or await policy.has_expert(asked.channel)):
            name = f"handoff:{asked.id}"
            await dead_ends.close_and_tell(services, asked.thread_id, name, notices.NO_EXPERT)
    await in_force(policy, services.db, None)
