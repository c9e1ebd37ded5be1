"""Drive a thread's graph to its next reply or request. Slack and the terminal both use this."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from bot.policy.approvers import quorum_of
from bot.policy.roles import Refusal
from bot.turns.leak_warnings import warnings_for
from bot.turns.meter import Meter
from graphs.conversation import Conversation, Paused, Position, Run, saver_on
from graphs.state.context import Draft, Progress, RunContext, Stage
from graphs.steps.wiring import Graph
from infra import limits
from infra.approvals import ledger
from infra.approvals.executor import LedgerExecutor
from infra.approvals.ledger import Approval
from infra.approvals.results import LINK, SEARCH
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.conversations.statistics import usage
from infra.glossary.glossary import Glossary
from infra.postgres.database import Session


def require_length(text: str) -> None:
    if len(text) > limits.QUESTION_LENGTH:
        raise Refusal(
            "That message is over my limit of {count:,} characters.", count=limits.QUESTION_LENGTH
        )


class Driver:
    """`session` holds the thread's lock."""

    def __init__(
        self, settings: Settings, assistant: Graph, session: Session, thread_id: str
    ) -> None:
        self.conversation = Conversation(assistant, saver_on(session), thread_id)
        self._settings = settings
        self._session = session
        self._thread_id = thread_id

    @asynccontextmanager
    async def run(
        self, turn_id: str, context: RunContext, show: Callable[[Progress | Draft], None]
    ) -> AsyncIterator[Run]:
        """Give what one run of the graph takes, and afterwards record what it cost."""
        with Meter() as meter:
            yield Run(context, show, [meter])
        await usage.record(self._session, turn_id, meter.cost)

    async def open_request(
        self,
        paused: Paused,
        spec: ToolSpec,
        asker: str,
        glossary: Glossary | None,
        *,
        approvers: Sequence[str],
        copies: Sequence[str],
        private: bool,
        confirmed: bool,
    ) -> Approval:
        """Enter a pause in the ledger."""
        return await ledger.open_request(
            self._session,
            thread_id=self._thread_id,
            interrupt_id=paused.interrupt_id,
            asker=asker,
            request=paused.request,
            spec=spec,
            ttl=self._settings.approval_ttl,
            warnings=await warnings_for(spec, paused.request.action.text, glossary),
            quorum=quorum_of(self._settings, spec.name),
            approvers=approvers,
            copies=copies,
            private=private,
            confirmed=confirmed,
        )

    async def resume(self, paused: Paused, approval: Approval, run: Run) -> Position:
        """Go on after a decision. The action runs first, so a wait for its slot costs nothing."""
        executor = run.context.executor
        assert isinstance(executor, LedgerExecutor)
        stage: Stage = "searching" if approval.spec.name in (SEARCH, LINK) else "running"
        await executor.run_or_queue(approval.id, lambda done: run.on_event(Progress(stage, done)))
        return await self.conversation.resume(paused, approval.id, run)
