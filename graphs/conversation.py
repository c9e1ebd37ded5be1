"""One thread's graph and its checkpoints: start a turn, resume it, and see where it stopped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.types import Command, Interrupt, StateSnapshot

from graphs.approval import carried_out
from graphs.state.context import Draft, Progress, RunContext
from graphs.state.memory import Memory
from graphs.state.serializer import serializer
from graphs.state.turn import Reply, Turn
from graphs.state.working import Decided
from graphs.steps.wiring import Graph
from infra.approvals.types import Request
from infra.postgres.database import DatabaseUnavailable, Session, translated_errors

# LangGraph's default is 10,007.
STEP_LIMIT = 200
_INTERRUPT = "__interrupt__"


@dataclass(frozen=True)
class Paused:
    interrupt_id: str
    requests: Sequence[Request]


@dataclass(frozen=True)
class Finished:
    reply: Reply
    checkpoint_id: str


@dataclass(frozen=True)
class CutOff:
    """The run was stopped midway."""


Position = Paused | Finished | CutOff


@dataclass(frozen=True)
class Run:
    """What one run takes besides its input."""

    context: RunContext
    on_event: Callable[[Progress | Draft], None] = lambda event: None
    callbacks: Sequence[BaseCallbackHandler] = ()


def saver_on(session: Session) -> AsyncPostgresSaver:
    """The caller holds the thread's lock on `session`, so a lost lock also stops these writes."""
    # A saver serialises its writes, so sharing one would make every thread wait for the rest.
    return AsyncPostgresSaver(session.connection, serde=serializer())


class Conversation:
    def __init__(self, assistant: Graph, saver: BaseCheckpointSaver[str], thread_id: str) -> None:
        self._graph = assistant.copy({"checkpointer": saver})
        self._saver = saver
        self._thread_id = thread_id

    async def position(self, turn_id: str) -> Position | None:
        """Where that turn stands. None if it has left no checkpoint."""
        state = await self.state()
        turn = state.values.get("turn")
        return await self._position(state) if turn and turn.id == turn_id else None

    async def begin(self, turn: Turn, run: Run, memory: Memory | None = None) -> Position:
        """Start a turn. `memory` is what a new thread knows from elsewhere."""
        return await self._run({"turn": turn, **({"memory": memory} if memory else {})}, run)

    async def rewind(self, turn: Turn, checkpoint_id: str | None, run: Run) -> Position:
        """Begin from an earlier checkpoint's memory, with none of its tasks or approvals."""
        earlier = (await self.state(checkpoint_id)).values if checkpoint_id else {}
        return await self._run({"turn": turn, "memory": earlier.get("memory", Memory())}, run)

    async def resume(self, paused: Paused, approval_ids: Sequence[str], run: Run) -> Position:
        """`approval_ids` are those of the first of its requests, in their order."""
        if _is_foreign(state := await self.state()):
            decided = await carried_out(paused.requests, approval_ids, run.context.executor)
            return await self._take_over(state, run, *decided)
        # A bare value would answer whichever interrupt is pending.
        return await self._run(Command(resume={paused.interrupt_id: [*approval_ids]}), run)

    async def carry_on(self, run: Run) -> Position:
        if _is_foreign(state := await self.state()):
            return await self._take_over(state, run)
        return await self._run(None, run)

    async def interrupts(self, state: StateSnapshot) -> Sequence[Interrupt]:
        if not _is_foreign(state) or not (saved := await self._saver.aget_tuple(state.config)):
            return state.interrupts
        writes = saved.pending_writes or ()
        return [each for _, channel, value in writes if channel == _INTERRUPT for each in value]

    async def state(self, checkpoint_id: str | None = None) -> StateSnapshot:
        return await self._graph.aget_state(self._config(checkpoint_id))

    async def is_damaged(self) -> bool:
        """Whether the newest checkpoint is one from which no turn could begin."""
        try:
            with translated_errors():
                state = await self.state()
        except DatabaseUnavailable:
            raise
        except Exception:
            return True
        return not isinstance(state.values.get("memory", Memory()), Memory)

    async def history(self) -> list[StateSnapshot]:
        """Newest first."""
        return [state async for state in self._graph.aget_state_history(self._config())]

    def _config(self, checkpoint_id: str | None = None) -> RunnableConfig:
        earlier = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
        return {"configurable": {"thread_id": self._thread_id, **earlier}}

    async def _run(self, input: Any, run: Run) -> Position:
        # One checkpoint at the end is enough. Decisions and results are in the ledger, so what a
        # crash loses can be done again without asking or acting twice.
        async for _, event in self._graph.astream(
            input,
            {**self._config(), "recursion_limit": STEP_LIMIT, "callbacks": [*run.callbacks]},
            context=run.context,
            stream_mode="custom",
            subgraphs=True,
            durability="exit",
        ):
            if isinstance(event, Progress | Draft):
                run.on_event(event)
        return await self._position(await self.state())

    async def _position(self, state: StateSnapshot) -> Position:
        if interrupts := await self.interrupts(state):
            [interrupt] = interrupts
            # Up to 0.2.0, a pause held one request.
            asked = interrupt.value.get("requests") or [interrupt.value["request"]]
            return Paused(interrupt.id, [*map(Request.model_validate, asked)])
        if state.tasks or _is_foreign(state):
            return CutOff()
        return Finished(state.values["reply"], state.config["configurable"]["checkpoint_id"])

    async def _take_over(self, state: StateSnapshot, run: Run, *latest: Decided) -> Position:
        """Begin the turn again with what was decided in it. The ledger lets nothing run twice."""
        turn = state.values["turn"]
        inner = [
            saved.checkpoint
            async for saved in self._saver.alist(self._config())
            if saved.config["configurable"]["checkpoint_ns"]
            and getattr(saved.checkpoint["channel_values"].get("turn"), "id", None) == turn.id
        ]
        left = max(inner, key=lambda each: each["id"])["channel_values"] if inner else {}
        # The second names are those of the graphs up to 0.2.0.
        decided = left.get("decided", left.get("cards", []))
        given = {
            "turn": turn,
            "decided": [*decided, *(each for each in latest if each not in decided)],
            "evidence": left.get("evidence", left.get("documentation", [])),
            "documents": left.get("documents", []),
        }
        return await self._run(given, run)


def _is_foreign(state: StateSnapshot) -> bool:
    """Whether a turn stopped in a graph that this one lacks: an earlier release's, or that of the
    other mode, if a model has been switched on or off since."""
    return "turn" in state.values and not state.tasks and not state.values.get("reply")
