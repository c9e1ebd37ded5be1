"""A grant, as the ledger gives it and the executor checks it."""

import json
from uuid import uuid4

import pytest

from bot.policy.grants import has_read_restricted
from infra.approvals import grants, restoring, votes
from infra.approvals.grants import Terms
from infra.approvals.types import Action, Request
from infra.conversations import audit
from infra.conversations.people.connections import account_reference
from infra.knowledge.store.references import MEMBERS
from tests.support.ledger import THREAD, Recorder, decide, executor_of, request

SCHEMA = {"type": "object", "properties": {"repo": {}, "page": {}, "force": {}}}
TERMS = Terms(seconds=60, free=["page"], pinned={"repo": 1})


def git(**changes):
    more = {"server": "git", "grantable": True, "parameters": SCHEMA} | changes
    return Recorder(name="git.log", **more)


async def given(db):
    id = await request(db, git(), '{"repo": 1}')
    await decide(db, id, "approve", by="U2", grant=TERMS)
    return await grants.get(db, id)


async def runs_under(db, grant, arguments=None, tool=None, **options):
    """Whether the executor runs a call that claims the grant."""
    tool, text = tool or git(), json.dumps(arguments or {"repo": 1})
    id = await request(db, tool, text, grant=grant, interrupt_id=uuid4().hex, **options)
    await executor_of(db, options.get("thread_id", THREAD), [tool]).carry_out(id)
    return bool(tool.runs)


async def test_a_grant_takes_the_quorum_and_four_eyes_of_a_call(db):
    id = await request(db, git(), '{"repo": 1}', quorum=2)
    assert not await decide(db, id, "approve", by="U1", grant=TERMS, self_approval=False)
    await decide(db, id, "approve", by="U2")
    # Whoever approved the call alone has not approved a grant.
    card = await decide(db, id, "approve", by="U3", grant=TERMS)
    assert (card.lead.voters, await grants.live(db)) == (["U3"], [])
    assert not await decide(db, id, "approve", by="U2")
    await decide(db, id, "approve", by="U2", revision=1)
    [grant] = await grants.live(db)
    assert (grant.asker, grant.granters, grant.terms) == ("U1", ["U3", "U2"], TERMS)


@pytest.mark.parametrize("change", ["edit", "strike"])
async def test_a_proposed_grant_goes_with_the_votes(db, change):
    id = await request(db, git(), '{"repo": 1}', quorum=2)
    await decide(db, id, "approve", by="U2", grant=TERMS)
    if change == "edit":
        await decide(db, id, "edit", by="U3", note='{"repo": 2}', revision=1)
    else:
        await votes.strike_grant(db, id, by="U3")
        await decide(db, id, "approve", by="U3", revision=2)
    assert (await decide(db, id, "approve", by="U2", revision=2)).lead.is_approved
    assert await grants.live(db) == []


@pytest.mark.parametrize("tool", [Recorder(name="search", grantable=True), git(grantable=False)])
async def test_only_a_servers_tool_is_granted_and_only_if_the_operator_lets_it(db, tool):
    assert not await decide(db, await request(db, tool, "{}"), "approve", by="U2", grant=TERMS)


async def test_the_executor_runs_only_what_the_grant_covers(db):
    grant = await given(db)
    assert await runs_under(db, grant, {"repo": 1, "page": 7})
    [entry] = [each async for each in audit.entries(db, action="allowed by a grant")]
    assert entry.text == grant.id

    for outside in (
        {"arguments": {"repo": 2}},
        {"arguments": {"repo": True}},
        {"arguments": {"page": 1}},
        {"arguments": {"repo": 1, "force": True}},
        {"asker": "U9"},
        {"thread_id": "C1:2.0"},
        {"tool": git(version="2")},
        {"tool": git(grantable=False)},
    ):
        assert not await runs_under(db, grant, **outside), outside


async def test_what_counts_as_restricted(db):
    own, other = account_reference("git"), account_reference("mail")
    for read, expected in (([MEMBERS, own], False), ([other], True), (["d4"], True), (None, True)):
        asked = Request(action=Action(tool="git.log", text="{}"), reason="", documents=read)
        assert await has_read_restricted(db, asked, git().spec) == expected


@pytest.mark.parametrize("end", ["revoked", "expired", "restored"])
async def test_a_grant_that_has_ended_covers_nothing(db, end):
    grant = await given(db)
    async with db.transaction() as tx:
        if end == "revoked":
            await grants.end(tx, grant, end, by="U2")
        elif end == "expired":
            await tx.execute("UPDATE grants SET expires_at = now()")
        else:
            await restoring.after_restore(tx, 60)
    assert not await runs_under(db, grant)
