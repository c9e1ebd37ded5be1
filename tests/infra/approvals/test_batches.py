"""Several calls on one card."""

import asyncio

import pytest

from infra.approvals import ledger, restoring, votes
from infra.approvals.executor import NotDecided
from infra.approvals.tool import OutcomeUnknown, ToolFailure
from infra.conversations import closing
from tests.support.ledger import THREAD, Recorder, batch, decide, executor_of


async def runs_of(db, tool, ids, thread=THREAD):
    return [(await executor_of(db, thread, [tool]).carry_out(id)).run for id in ids]


async def test_a_strike_or_an_edit_clears_the_votes_and_what_is_left_runs_once_in_order(db):
    tool = Recorder()
    ids = a, b, c = await batch(db, tool, "a", "b", "c", quorum=2)
    await decide(db, a, "approve", by="U2")
    assert await votes.strike(db, a, by="U3", name="")
    assert not await votes.strike(db, a, by="U3", name="")
    assert not await decide(db, b, "approve", by="U3")
    assert not await decide(db, a, "edit", by="U3", note="back", revision=1)
    await decide(db, b, "approve", by="U2", revision=1)
    card = await decide(db, c, "edit", by="U3", note="C", revision=1)
    assert [(call.voters, call.revision) for call in card.open] == [([], 2)] * 2
    with pytest.raises(NotDecided):
        await runs_of(db, tool, [a])

    for voter in ("U2", "U3"):
        await decide(db, b, "approve", by=voter, revision=2)
    with pytest.raises(NotDecided):
        await runs_of(db, tool, [c])
    for _ in range(2):
        assert await runs_of(db, tool, ids) == ["not run", "finished", "finished"]
    assert tool.runs == ["b", "C"]


@pytest.mark.parametrize(
    ("text", "crash", "end"),
    [
        ("error", None, "finished"),
        ("b", ToolFailure("No."), "failed"),
        ("b", OutcomeUnknown("Silence."), "interrupted"),
        ("b", asyncio.CancelledError(), "interrupted"),
    ],
)
async def test_whatever_goes_wrong_stops_the_rest(db, text, crash, end):
    tool = Recorder()
    ids = await batch(db, tool, "a", text, "c")
    assert not await decide(db, ids[0], "respond", by="U2", note="Done.")
    await decide(db, ids[0], "approve", by="U2")
    await runs_of(db, tool, ids[:1])
    tool.crash = crash
    if isinstance(crash, asyncio.CancelledError):
        with pytest.raises(asyncio.CancelledError):
            await runs_of(db, tool, ids)
    assert await runs_of(db, tool, ids) == ["finished", end, "skipped"]
    assert tool.runs == ["a", text]


async def test_racing_changes_leave_one_decision_for_all_that_was_not_struck(db):
    async def in_transaction(change, *arguments, **more):
        async with db.transaction() as tx:
            await change(tx, THREAD, *arguments, **more)

    for round in range(5):
        ids = await batch(db, Recorder(), *"abcdef", interrupt_id=str(round))
        changes = [
            decide(db, ids[0], "approve", by="U2"),
            votes.strike(db, ids[round], by="U3", name=""),
            decide(db, ids[5], "edit", by="U4", note="F"),
            in_transaction(ledger.take_stale),
            in_transaction(closing.withdraw_request, "Why.", by="U1"),
        ]
        await asyncio.gather(*changes[round:], *changes[:round])
        left = [call for call in (await ledger.card_of(db, ids[0])).calls if not call.struck]
        assert {call.decision for call in left} in ({"approve"}, {"withdrawn"})
        assert not left[0].is_approved or (len(left), left[-1].action.text) == (6, "f")


async def test_a_restore_asks_afresh_for_what_had_not_finished(db):
    tool, thread = Recorder(), f"{ledger.TERMINAL}:1"
    ids = await batch(db, tool, "a", "b", "c", thread_id=thread)
    await decide(db, ids[0], "approve", by="U2")
    await runs_of(db, tool, ids[:1], thread)
    async with db.transaction() as tx:
        await restoring.after_restore(tx, 60)
    assert [call.id for call in (await ledger.card_of(db, ids[0])).open] == ids[1:]
    await decide(db, ids[1], "approve", by="U2", revision=1)
    await runs_of(db, tool, ids, thread)
    assert tool.runs == ["a", "b", "c"]
