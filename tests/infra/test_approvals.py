"""The ledger and the executor, on real Postgres."""

import asyncio

import psycopg
import pytest

from infra.approvals import ledger
from infra.approvals.executor import LedgerExecutor, NotDecided
from infra.approvals.tool import Output
from infra.approvals.types import Action, Request, ToolSpec
from infra.conversations import audit, threads

THREAD = "C1:1.0"


class Recorder:
    def __init__(self, repeatable=False):
        self.spec = ToolSpec(
            name="note",
            title="Note",
            description="",
            argument="text",
            max_length=99,
            terms="",
            repeatable=repeatable,
        )
        self.runs = []
        self.crash = None

    async def run(self, text, files):
        self.runs.append(text)
        if self.crash:
            raise self.crash
        return Output(f"ran\0 {text}", {"lines": ["a\0"]}, {"out.txt": b"\0"})


async def request(db, tool, **options):
    await threads.touch(db, THREAD)
    asked = Request(action=Action(tool="note", text="asked"), reason="")
    fields = {"thread_id": THREAD, "interrupt_id": "i", "asker": "U1", "ttl": 60, **options}
    return (await ledger.open_request(db, request=asked, spec=tool.spec, **fields)).id


async def test_of_many_racing_decisions_one_is_stored(db):
    id = await request(db, Recorder())
    racing = (ledger.decide(db, id, each, by="U2") for each in ("approve", "reject") * 8)
    [winner] = filter(None, await asyncio.gather(*racing))
    assert (await ledger.get(db, id)).decision == winner.decision
    assert [entry.event async for entry in audit.entries(db)] == ["requested", winner.decision]


@pytest.mark.parametrize("options", [{"ttl": 0}, {"confirmed": False}])
async def test_a_request_that_is_late_or_unconfirmed_cannot_be_approved(db, options):
    assert (
        await ledger.decide(db, await request(db, Recorder(), **options), "approve", by="U2")
        is None
    )


async def test_the_executor_runs_nothing_that_its_thread_has_not_approved(db):
    tool = Recorder()
    id = await request(db, tool)
    for unknown_or_open in ("nothing", id):
        with pytest.raises(NotDecided):
            await LedgerExecutor(db, THREAD, [tool]).carry_out(unknown_or_open)
    await ledger.decide(db, id, "approve", by="U2")
    with pytest.raises(NotDecided):
        await LedgerExecutor(db, "C1:2.0", [tool]).carry_out(id)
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
    await ledger.decide(db, id, decision, by="U2", note="noted")
    executor = LedgerExecutor(db, THREAD, [tool])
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
    await ledger.decide(db, id, "approve", by="U2")
    executor = LedgerExecutor(db, THREAD, [tool])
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
    await ledger.decide(db, id, "approve", by="U2")
    outcome = await LedgerExecutor(db, THREAD, [tool]).carry_out(id)
    assert outcome.run == "failed"
    assert "inner detail" not in outcome.note


async def test_a_decision_and_its_audit_entry_stand_or_fall_together(db, monkeypatch):
    id = await request(db, Recorder())

    async def full_disk(*args, **kwargs):
        raise OSError("no space")

    monkeypatch.setattr(audit, "record", full_disk)
    with pytest.raises(OSError, match="no space"):
        await ledger.decide(db, id, "approve", by="U2")
    assert (await ledger.get(db, id)).decision is None


@pytest.mark.parametrize(
    "statement", ["UPDATE audit SET actor = 'U9'", "DELETE FROM audit", "TRUNCATE audit"]
)
async def test_the_audit_record_is_append_only(db, statement):
    await request(db, Recorder())
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        await db.execute(statement)
