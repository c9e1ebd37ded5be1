"""The only caller of tools. It trusts the ledger, never the graph that asks."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import cached_property

import structlog

from infra.approvals import grants, ledger
from infra.approvals.ledger import Approval, Card, Run
from infra.approvals.results import CODE
from infra.approvals.slots import Queued, join_line, slots_of
from infra.approvals.tool import PROGRESS, OutcomeUnknown, Output, Tool, ToolChanged, ToolFailure
from infra.approvals.types import Outcome, Result, ToolSpec
from infra.conversations import audit, files
from infra.conversations.threads import TERMINAL
from infra.postgres.database import Queries
from infra.telemetry.metrics import FAILURES
from infra.text import storable, storable_json

log = structlog.get_logger()


class NotDecided(Exception):
    """This thread has no decision under that id, or it is not that call's turn. Nothing ran."""


class LedgerExecutor:
    """Acts for one thread, whose lock the caller holds.

    `lost` gives those of a request's documents that the thread may no longer use.
    """

    def __init__(
        self,
        db: Queries,
        thread_id: str,
        tools: Iterable[Tool],
        lost: Callable[[list[str]], Awaitable[set[str]]],
    ) -> None:
        self._db = db
        self._thread_id = thread_id
        self._tools = {tool.spec.name: tool for tool in tools}
        self._lost = lost

    @cached_property
    def tools(self) -> Mapping[str, ToolSpec]:
        return {name: tool.spec for name, tool in self._tools.items()}

    async def carry_out(self, approval_id: str) -> Outcome:
        card = await self._decided(approval_id)
        if _is_due(approval := card.call(approval_id)):
            await self._run(approval, card)
        elif approval.run == "started":
            await move_run(self._db, approval, "interrupted")
        else:
            return _outcome(approval)
        # The first outcome is read back just as a replay is, so the two cannot differ.
        return await self.carry_out(approval_id)

    async def run_or_queue(
        self, approval_id: str, on_progress: Callable[[float], None] | None = None
    ) -> None:
        """Run an approved action for `carry_out` to replay, or raise Queued if it would wait."""
        card = await self._decided(approval_id)
        if not _is_due(approval := card.call(approval_id)):
            return
        tool = self._tools.get(approval.action.tool)
        if tool and (slots := slots_of(tool)) and not slots.free:
            await join_line(self._db, approval.id, slots)
            raise Queued
        if on_progress:
            on_progress(0)
        token = PROGRESS.set(on_progress)
        try:
            await self._run(approval, card)
        finally:
            PROGRESS.reset(token)

    async def _decided(self, approval_id: str) -> Card:
        card = await ledger.card_of(self._db, approval_id)
        if card is None or card.lead.thread_id != self._thread_id or card.open:
            raise NotDecided(approval_id)
        return card

    async def _run(self, approval: Approval, card: Card) -> None:
        earlier = [call for call in card.calls[: approval.position] if call.is_approved]
        if any(map(_is_due, earlier)):
            raise NotDecided(approval.id)
        if not all(call.succeeded for call in earlier):
            await move_run(self._db, approval, "skipped")
            return
        action = approval.action
        try:
            tool = self._approved_tool(approval)
            async with slots.held() if (slots := slots_of(tool)) else nullcontext():
                await self._require_its_documents(approval)
                inputs = dict(
                    [await files.load(self._db, self._thread_id, file.id) for file in action.files]
                )
                async with self._db.transaction() as tx:
                    await _require_its_leave(tx, approval, tool.spec)
                    if not await move_run(tx, approval, "started"):
                        return
                approval = approval.model_copy(update={"run": "started"})
                output = await _call(tool, action.text, inputs)
        except (ToolFailure, files.FileDeleted) as failure:
            FAILURES.labels(action.tool).inc()
            run: Run = "interrupted" if isinstance(failure, OutcomeUnknown) else "failed"
            await move_run(self._db, approval, run, Result(text=storable(str(failure))))
        else:
            await move_run(self._db, approval, "finished", await self._store(output))

    def _approved_tool(self, approval: Approval) -> Tool:
        """The action's tool, if it is still the one that the card described."""
        if not (tool := self._tools.get(approval.action.tool)):
            if server := approval.spec.server:
                raise ToolFailure(
                    "The server {server} is down, or no longer offers this here.", server=server
                )
            raise ToolFailure("It has been switched off since it was asked for.")
        now, then = tool.spec, approval.spec
        if not now.is_defined_as(then):
            raise ToolChanged
        if then.typed and (problem := then.problem_with(approval.action.text)):
            raise ToolFailure("Its arguments are not valid. {problem}", problem=problem)
        return tool

    async def _require_its_documents(self, approval: Approval) -> None:
        """What is sent cannot be taken back. A program sends nothing, and is screened later."""
        if approval.action.tool == CODE:
            return
        if await self._lost(approval.request.documents or []):
            raise ToolFailure("It drew on a document that has been restricted or changed since.")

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


async def move_run(db: Queries, approval: Approval, run: Run, result: Result | None = None) -> bool:
    """Take the run to its next state, unless it has moved since `approval` was read."""
    async with db.transaction() as tx:
        moved = await tx.execute(
            # Only a batch's card says how far its calls have come.
            """UPDATE approvals SET run = %s, result = %s, waits_for = NULL,
                   stale = stale OR EXISTS (
                       SELECT FROM approvals other
                       WHERE other.card_id = approvals.card_id AND position > 0)
               WHERE id = %s AND run = %s""",
            [run, result and result.model_dump_json(), approval.id, approval.run],
        )
        if moved:
            await ledger.record(
                tx, approval, f"run {run}", audit.SYSTEM, _run_note(approval, run, result)
            )
    return bool(moved)


def _run_note(approval: Approval, run: Run, result: Result | None) -> str:
    """A result belongs to the conversation and is erased with it, so only its gist is audited."""
    if result is None:
        return approval.action.text
    if run != "finished":
        return result.text
    return "succeeded" if result.ok else "ended with an error"


def _is_due(approval: Approval) -> bool:
    may_start = approval.run == "not run" or (
        approval.run == "started" and approval.spec.repeatable
    )
    return may_start and approval.is_approved


async def _require_its_leave(tx: Queries, approval: Approval, spec: ToolSpec) -> None:
    """A call that nobody voted on needs its grant, or the operator's word, as it starts."""
    if approval.quorum or not spec.needs_card:
        return
    if not approval.grant_id:
        raise ToolFailure("It has come to need an approval since it was asked for.")
    grant = await grants.get(tx, approval.grant_id)
    if not (
        grant
        and grant.thread_id == approval.thread_id
        and grant.covers(approval.asker, spec, approval.action.text)
    ):
        raise ToolFailure("Its grant has ended, or no longer covers it. Nothing ran.")


async def _call(tool: Tool, text: str, inputs: Mapping[str, bytes]) -> Output:
    try:
        return await tool.run(text, inputs)
    except ToolFailure:
        raise
    except Exception as error:
        log.error("tool_crashed", tool=tool.spec.name, exc_info=error)
        raise ToolFailure("It broke unexpectedly. The details are in Vouch's log.") from error


def _outcome(approval: Approval) -> Outcome:
    # A graph learns of the asker's own rewording as it does of an approver's edit.
    is_edit = approval.is_approved and bool(approval.decision == "edit" or approval.editor_name)
    failure = None if approval.run == "finished" else approval.result
    return Outcome.model_validate(
        {
            "decision": "edit" if is_edit else approval.decision,
            "action": approval.action,
            "decided_by": (is_edit and approval.editor_name) or approval.decider_name,
            "note": failure.text if failure else "" if is_edit else approval.note,
            "run": approval.run,
            "result": None if failure else approval.result,
            # A terminal's card is printed once, before its decision.
            "note_shown": approval.channel != TERMINAL,
            "without_card": not approval.quorum,
            "shares_card": approval.position > 0,
            "struck": approval.struck,
            "personal": approval.spec.personal,
        }
    )
