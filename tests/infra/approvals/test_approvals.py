"""The ledger and the executor, on real Postgres."""

import asyncio

import psycopg
import pytest

from infra.approvals import ledger, restoring
from infra.approvals.executor import LedgerExecutor, NotDecided
from infra.approvals.slots import Queued, Slots, wake_next
from infra.approvals.tool import OutcomeUnknown
from infra.conversations import audit
from infra.conversations.turns import inbox
from tests.support.ledger import THREAD, Recorder, decide, executor_of, request


async def test_of_many_racing_decisions_one_is_stored(db):
    id = await request(db, Recorder())
    racing = (decide(db, id, each, by="U2") for each in ("approve", "reject") * 8)
    [winner] = filter(None, await asyncio.gather(*racing))
    assert (await ledger.get(db, id)).decision == winner.lead.decision
    assert [entry.event async for entry in audit.entries(db)] == ["requested", winner.lead.decision]


@pytest.mark.parametrize("options", [{"ttl": 0}, {"confirmed": False}])
async def test_a_request_that_is_late_or_unconfirmed_cannot_be_approved(db, options):
    assert await decide(db, await request(db, Recorder(), **options), "approve", by="U2") is None


async def test_the_executor_runs_nothing_that_its_thread_has_not_approved(db):
    tool = Recorder()
    id = await request(db, tool)
    for unknown_or_open in ("nothing", id):
        with pytest.raises(NotDecided):
            await executor_of(db, THREAD, [tool]).carry_out(unknown_or_open)
    await decide(db, id, "approve", by="U2")
    with pytest.raises(NotDecided):
        await executor_of(db, "C1:2.0", [tool]).carry_out(id)
    assert tool.runs == []


@pytest.mark.parametrize(
    ("decision", "runs"),
    [
        ("approve", ["asked"]),
        ("edit", ["noted"]),
        ("reject", []),
        ("respond", []),
        ("withdrawn", []),
    ],
)
async def test_the_stored_text_runs_once_and_is_then_replayed(db, decision, runs):
    tool = Recorder()
    id = await request(db, tool)
    await decide(db, id, decision, by="U2", note="noted")
    executor = executor_of(db, THREAD, [tool])
    outcome = await executor.carry_out(id)
    assert await executor.carry_out(id) == outcome
    assert tool.runs == runs
    assert (outcome.result and outcome.result.text) == (f"ran {runs[0]}" if runs else None)


@pytest.mark.parametrize(
    ("repeatable", "runs", "end"), [(True, 2, "finished"), (False, 1, "interrupted")]
)
async def test_a_run_that_was_cut_off_repeats_only_if_its_tool_allows(db, repeatable, runs, end):
    tool = Recorder(repeatable)
    id = await request(db, tool)
    await decide(db, id, "approve", by="U2")
    executor = executor_of(db, THREAD, [tool])
    tool.crash = asyncio.CancelledError()
    with pytest.raises(asyncio.CancelledError):
        await executor.carry_out(id)
    tool.crash = None
    assert (await executor.carry_out(id)).run == end
    assert tool.runs == ["asked"] * runs


async def test_a_tools_bug_is_a_failed_run_that_shows_no_detail(db):
    tool = Recorder()
    tool.crash = KeyError("inner detail")
    id = await request(db, tool)
    await decide(db, id, "approve", by="U2")
    outcome = await executor_of(db, THREAD, [tool]).carry_out(id)
    assert outcome.run == "failed"
    assert "inner detail" not in outcome.note


async def test_a_decision_and_its_audit_entry_stand_or_fall_together(db, monkeypatch):
    id = await request(db, Recorder())

    async def full_disk(*args, **kwargs):
        raise OSError("no space")

    monkeypatch.setattr(audit, "record", full_disk)
    with pytest.raises(OSError, match="no space"):
        await decide(db, id, "approve", by="U2")
    assert (await ledger.get(db, id)).decision is None


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE audit SET actor = 'U9'",
        "UPDATE audit SET text = ''",
        "UPDATE audit SET text = audit_digest(text)",
        "DELETE FROM audit",
        "TRUNCATE audit",
    ],
)
async def test_the_audit_record_of_what_ran_is_append_only(db, statement):
    id = await request(db, tool := Recorder())
    await decide(db, id, "approve", by="U2")
    await executor_of(db, THREAD, [tool]).carry_out(id)
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        await db.execute(statement)


@pytest.mark.parametrize("name", ["search", "link", "desk.ticket"])
async def test_nothing_is_sent_that_drew_on_a_document_since_restricted(db, name):
    async def restricted(documents):
        return {"d1"}

    id = await request(db, tool := Recorder(name=name))
    await decide(db, id, "approve", by="U2")
    outcome = await LedgerExecutor(db, THREAD, [tool], restricted).carry_out(id)
    assert (outcome.run, tool.runs) == ("failed", [])


async def test_a_restore_voids_votes_and_approvals_that_have_not_run(db):
    async with db.transaction() as tx:
        await inbox.accept(tx, inbox.Arrival(id="t", thread_id=THREAD, author="U1", text="?"))
    await inbox.start_attempt(db, "t")
    tool, free = Recorder(), Recorder(name="desk.list", needs_card=False)
    voted, edited, ran = [
        await request(db, tool, interrupt_id=name, quorum=quorum)
        for name, quorum in [("a", 2), ("b", 1), ("c", 1)]
    ]
    uncarded = await request(db, free, interrupt_id="d")
    await decide(db, voted, "approve", by="U2")
    await decide(db, edited, "edit", by="U2", note="better")
    await decide(db, ran, "approve", by="U2")
    executor = executor_of(db, THREAD, [tool, free])
    await executor.carry_out(ran)
    async with db.transaction() as tx:
        assert await restoring.after_restore(tx, ttl=60) == 2

    for id, text in [(voted, "asked"), (edited, "better")]:
        now = await ledger.get(db, id)
        assert (now.decision, now.voters, now.restored, now.action.text) == (None, [], True, text)
        assert await decide(db, id, "approve", by="U3") is None
    assert (await executor.carry_out(uncarded)).run == "interrupted"
    assert (await executor.carry_out(ran)).run == "finished"
    assert (tool.runs, free.runs) == (["asked"], [])
    # The turn may have gone on to further requests after the backup.
    assert (await ledger.get(db, await request(db, tool, interrupt_id="e"))).restored


async def test_an_action_without_a_slot_waits_unstarted_and_is_woken_in_its_turn(db):
    tool = Recorder()
    tool.slots = Slots("notes", 1)
    executor = executor_of(db, THREAD, [tool])
    ids = [await request(db, tool, text, interrupt_id=text) for text in ("first", "second")]
    in_line = "SELECT id FROM approvals WHERE waits_for IS NOT NULL ORDER BY decided_at"

    async with tool.slots.held():
        for id in ids:
            await decide(db, id, "approve", by="U2")
            with pytest.raises(Queued):
                await executor.run_or_queue(id)
            assert (await ledger.get(db, id)).run == "not run"
        await wake_next(db, [tool.slots])
        assert await db.values(in_line) == ids

    await wake_next(db, [tool.slots])
    assert await db.values(in_line) == ids[1:]
    await executor.run_or_queue(ids[0])
    assert ((await executor.carry_out(ids[0])).run, tool.runs) == ("finished", ["first"])
    await wake_next(db, [])
    assert await db.values(in_line) == []


async def test_a_quorum_counts_different_people_who_saw_the_same_text(db):
    tool = Recorder()
    id = await request(db, tool, quorum=2)
    executor = executor_of(db, THREAD, [tool])

    assert (await decide(db, id, "approve", by="U2")).lead.decision is None
    assert await decide(db, id, "approve", by="U2") is None
    assert await decide(db, id, "respond", by="U3", note="Done.") is None
    edited = await decide(db, id, "edit", by="U3", name="Ada", note="better")
    assert (edited.lead.decision, edited.lead.voters) == (None, ["U3"])
    assert await decide(db, id, "approve", by="U2", revision=0) is None
    with pytest.raises(NotDecided):
        await executor.carry_out(id)
    with pytest.raises(psycopg.errors.CheckViolation):
        await db.execute("UPDATE approvals SET decision = 'approve'")

    racing = (decide(db, id, "approve", by=f"U{n}", revision=1) for n in range(4, 12))
    [winner] = filter(None, await asyncio.gather(*racing))
    outcome = await executor.carry_out(id)
    assert (outcome.decision, outcome.decided_by, tool.runs) == ("edit", "Ada", ["better"])
    assert [(each.event, each.actor) async for each in audit.entries(db)][1:4] == [
        ("vote to approve", "U2"),
        ("vote to edit", "U3"),
        ("approve", winner.lead.decided_by),
    ]


async def test_a_raised_quorum_binds_an_open_request_and_one_rejection_ends_it(db):
    id = await request(db, Recorder())
    assert (await decide(db, id, "approve", by="U2", quorum=3)).lead.decision is None
    assert (await decide(db, id, "approve", by="U3", quorum=1)).lead.decision is None
    assert (await decide(db, id, "reject", by="U4")).lead.decision == "reject"


async def test_with_four_eyes_the_asker_only_withdraws_and_their_earlier_vote_is_void(db):
    id = await request(db, Recorder())
    for decision in ("approve", "edit", "reject", "respond"):
        assert await decide(db, id, decision, by="U1", note="x", self_approval=False) is None
    assert await decide(db, id, "withdrawn", by="U1", self_approval=False)

    id = await request(db, Recorder(), quorum=2, interrupt_id="another")
    await decide(db, id, "approve", by="U1")
    for voter, decision in (("U2", None), ("U3", "approve")):
        voted = await decide(db, id, "approve", by=voter, quorum=2, self_approval=False)
        assert voted.lead.decision == decision


@pytest.mark.parametrize(
    ("now", "text", "said"),
    [
        ({"version": "2"}, '{"n": 1}', "definition has changed"),
        ({"parameters": {"type": "object"}}, '{"n": 1}', "definition has changed"),
        ({"needs_card": True}, '{"n": 1}', "need an approval"),
        ({}, '{"n": "one"}', "not valid"),
    ],
)
async def test_nothing_runs_but_the_tool_and_arguments_that_were_allowed(db, now, text, said):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tool = Recorder(name="desk.note", parameters=schema, needs_card=False)
    id = await request(db, tool, text)
    tool.spec = tool.spec.model_copy(update=now)
    outcome = await executor_of(db, THREAD, [tool]).carry_out(id)
    assert (outcome.run, tool.runs) == ("failed", [])
    assert said in outcome.note


async def test_only_a_servers_tool_can_go_without_a_card(db):
    with pytest.raises(psycopg.errors.CheckViolation):
        await request(db, Recorder(name="code", needs_card=False))


async def test_an_unknown_outcome_is_never_tried_again(db):
    tool = Recorder()
    tool.crash = OutcomeUnknown("No answer came.")
    id = await request(db, tool)
    await decide(db, id, "approve", by="U2")
    for _ in range(2):
        outcome = await executor_of(db, THREAD, [tool]).carry_out(id)
        assert (outcome.run, outcome.note, tool.runs) == ("interrupted", str(tool.crash), ["asked"])
