"""Drive a thread's graph to its next reply or request. Slack and the terminal both use this."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import takewhile

from bot.policy.approvers import quorum_of
from bot.policy.roles import Refusal
from bot.turns.running.leak_warnings import warnings_for
from bot.turns.running.meter import Meter
from graphs.conversation import Conversation, Paused, Position, Run, saver_on
from graphs.state.context import Draft, Progress, RunContext, Stage
from graphs.steps.wiring import Graph
from infra import limits
from infra.approvals import ledger
from infra.approvals.executor import LedgerExecutor
from infra.approvals.grants import Grant
from infra.approvals.ledger import Call, Card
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

    async def open_card(
        self,
        paused: Paused,
        specs: Sequence[ToolSpec],
        asker: str,
        glossary: Glossary | None,
        *,
        approvers: Sequence[str],
        copies: Sequence[str],
        private: bool,
        confirmed: bool,
        grant: Grant | None,
        warnings: Sequence[str] = (),
    ) -> Card:
        """Enter the first requests of a pause in the ledger, one for each of `specs`."""
        calls = [
            Call(asked, spec, [*await warnings_for(spec, asked.action.text, glossary), *warnings])
            for asked, spec in zip(paused.requests, specs, strict=False)
        ]
        return await ledger.open_card(
            self._session,
            calls,
            thread_id=self._thread_id,
            interrupt_id=paused.interrupt_id,
            asker=asker,
            ttl=self._settings.approval_ttl,
            quorum=1 if specs[0].signs_in else quorum_of(self._settings, specs[0].name),
            approvers=approvers,
            copies=copies,
            private=private,
            confirmed=confirmed,
            grant=grant,
        )

    async def resume(self, paused: Paused, card: Card, run: Run) -> Position:
        """Go on after a decision. The calls run first, so a wait for a slot costs nothing."""
        executor = run.context.executor
        assert isinstance(executor, LedgerExecutor)
        for call in card.calls:
            stage: Stage = "searching" if call.spec.name in (SEARCH, LINK) else "running"
            await executor.run_or_queue(call.id, partial(_show_progress, run, stage))
        return await self.conversation.resume(paused, [call.id for call in card.calls], run)


def sharing_a_card(
    paused: Paused, specs: Mapping[str, ToolSpec], rule: Callable[[str], object]
) -> list[ToolSpec]:
    """The tools of the first requests, as far as `rule` says the same of who decides them.

    Only neighbours share a card, so that the calls keep their order.
    """

    def kind(spec: ToolSpec) -> object:
        return (
            spec.name if spec.signs_in else (spec.needs_card, spec.needs_card and rule(spec.name))
        )

    asked = [specs[each.action.tool] for each in paused.requests[: limits.CALLS_PER_CARD]]
    return [*takewhile(lambda spec: kind(spec) == kind(asked[0]), asked)]


def _show_progress(run: Run, stage: Stage, done: float) -> None:
    run.on_event(Progress(stage, done))
