"""A grant holds only while those who gave it could give it again."""

from bot.policy.approvers import quorum_of
from bot.policy.roles import Policy
from infra.approvals import grants
from infra.approvals.grants import Grant
from infra.approvals.types import Request, ToolSpec
from infra.conversations import audit
from infra.conversations.people.connections import account_reference, is_account
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.postgres.database import Queries


async def in_force(policy: Policy, db: Queries, thread_id: str | None) -> list[Grant]:
    """A thread's grants, or all. Those that have lost a granter or their quorum are ended."""
    held = []
    for grant in await grants.live(db, thread_id):
        if await _could_be_given(policy, grant):
            held.append(grant)
        else:
            await grants.end(db, grant, "its granters could no longer give it", by=audit.SYSTEM)
    return held


async def has_read_restricted(db: Queries, request: Request, spec: ToolSpec) -> bool:
    """Whether the turn has read what not every member may.

    What the asker's own account returned is restricted too, but may go back to the same server.
    """
    if request.documents is None:
        return True
    read = {*request.documents} - {account_reference(spec.server)}
    return any(map(is_account, read)) or bool(await Access(db, Scope(members=True)).lost(read))


async def may_revoke(policy: Policy, user: str, grant: Grant) -> bool:
    return (
        user in (grant.asker, *grant.granters)
        or await policy.is_admin(user)
        or await policy.is_approver(user, _approvers(policy, grant))
    )


async def _could_be_given(policy: Policy, grant: Grant) -> bool:
    if len(grant.granters) < quorum_of(policy.settings, grant.spec.name):
        return False
    if grant.asker in grant.granters and not policy.settings.self_approval:
        return False
    approvers = _approvers(policy, grant)
    return all([await policy.is_approver(each, approvers) for each in grant.granters])


def _approvers(policy: Policy, grant: Grant) -> list[str]:
    return policy.approvers(grant.spec.name, grant.channel, grant.asker)
