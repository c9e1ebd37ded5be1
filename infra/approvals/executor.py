"""The only caller of tools. It trusts the ledger, never the graph that asks."""

from collections.abc import Iterable, Mapping

import structlog

from infra.approvals import ledger
from infra.approvals.ledger import Approval
from infra.approvals.tool import Output, Tool, ToolFailure
from infra.approvals.types import Outcome, Result, ToolSpec
from infra.conversations import files
from infra.postgres.database import Queries
from infra.telemetry.metrics import FAILURES
from infra.text import storable, storable_json

log = structlog.get_logger()


class NotDecided(Exception):
    """This thread has no decision under that id. Nothing was run."""


class LedgerExecutor:
    """Acts for one thread, whose lock the caller holds."""

    def __init__(self, db: Queries, thread_id: str, tools: Iterable[Tool]) -> None:
        self._db = db
        self._thread_id = thread_id
        self._tools = {tool.spec.name: tool for tool in tools}

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        return {name: tool.spec for name, tool in self._tools.items()}

    async def carry_out(self, approval_id: str) -> Outcome:
        approval = await ledger.get(self._db, approval_id)
        if approval is None or approval.thread_id != self._thread_id or approval.decision is None:
            raise NotDecided(approval_id)

        if approval.run == "started" and not approval.spec.repeatable:
            await ledger.move_run(self._db, approval, "interrupted")
        elif approval.decision in ("approve", "edit") and approval.run in ("not run", "started"):
            await self._run(approval)
        else:
            return _outcome(approval)
        # The first outcome is read back just as a replay is, so the two cannot differ.
        return await self.carry_out(approval_id)

    async def _run(self, approval: Approval) -> None:
        action = approval.action
        inputs = dict(
            [await files.load(self._db, self._thread_id, file.id) for file in action.files]
        )
        if not await ledger.move_run(self._db, approval, "started"):
            return
        started = approval.model_copy(update={"run": "started"})
        try:
            output = await self._call(action.tool, action.text, inputs)
        except ToolFailure as failure:
            FAILURES.labels(action.tool).inc()
            await ledger.move_run(self._db, started, "failed", Result(text=storable(str(failure))))
        else:
            await ledger.move_run(self._db, started, "finished", await self._store(output))

    async def _call(self, name: str, text: str, inputs: Mapping[str, bytes]) -> Output:
        if name not in self._tools:
            raise ToolFailure("It has been switched off since it was asked for.")
        try:
            return await self._tools[name].run(text, inputs)
        except ToolFailure:
            raise
        except Exception as error:
            log.error("tool_crashed", tool=name, exc_info=error)
            raise ToolFailure("It broke unexpectedly. The details are in Vouch's log.") from error

    async def _store(self, output: Output) -> Result:
        return Result(
            text=storable(output.text),
            ok=output.ok,
            data=storable_json(output.data),
            files=[
                await files.store(self._db, self._thread_id, storable(name), content)
                for name, content in output.files.items()
            ],
        )


def _outcome(approval: Approval) -> Outcome:
    note = "" if approval.decision == "edit" else approval.note
    failure = approval.result if approval.run == "failed" else None
    return Outcome.model_validate(
        {
            "decision": approval.decision,
            "action": approval.action,
            "decided_by": approval.decider_name,
            "note": failure.text if failure else note,
            "run": approval.run,
            "result": None if failure else approval.result,
        }
    )
