"""The entry graph, and the one place that chooses between a model and quote mode."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from graphs.assistant.router import ModelRouter, Route, Router, WordRouter
from graphs.assistant.state import Input, ThreadState
from graphs.chat.graph import build_chat
from graphs.chat.talker import FixedTalker, ModelTalker
from graphs.citations import disarmed
from graphs.code.author import ModelAuthor
from graphs.code.graph import build_code
from graphs.code.pasted import FENCE, asks_to_run, program_to_run
from graphs.memory import Memory
from graphs.research.graph import build_research, first_try
from graphs.research.quoter import Quoter
from graphs.research.researcher import RETRIEVAL_LENGTH, ModelResearcher, Researcher
from graphs.steps.ask import Ask
from graphs.steps.phrases import Phrase
from graphs.steps.web import ModelPageReader, Verifier, WordPageReader
from graphs.turn import Draft, Progress, Reply, RunContext
from graphs.word_rules import rules
from graphs.work import Builder, Graph, Next, go, log_or_reraise
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.types import Searcher
from infra.llm.models import Models
from infra.text import shorten


@dataclass
class EventBuffer:
    """Holds back what a speculative draft emits, until the router has chosen research."""

    emit: Callable[[Progress | Draft], None]
    held: dict[type, Progress | Draft] = field(default_factory=dict)
    raised: bool = False

    def __call__(self, event: Progress | Draft) -> None:
        if self.raised:
            self.emit(event)
        else:
            self.held[type(event)] = event

    def release(self) -> None:
        self.raised = True
        for event in self.held.values():
            self.emit(event)


@dataclass(frozen=True)
class Dispatcher:
    router: Router
    researcher: Researcher

    async def route(self, state: ThreadState, runtime: Runtime[RunContext]) -> Any:
        turn = state["turn"]
        ask = Ask(
            turn,
            state.get("memory") or Memory(),
            shorten(turn.text, RETRIEVAL_LENGTH),
            runtime.context or RunContext(),
            runtime.stream_writer,
        )
        try:
            return _by_rule(ask) or await self._by_router(ask)
        except VouchError as problem:
            log_or_reraise(problem, ask)
            return _finish(ask.failure(problem))

    async def _by_router(self, ask: Ask) -> Next:
        """Most messages are research, so its first draft is begun without waiting for the route."""
        ask.progress("reading")
        buffer = EventBuffer(ask.emit)
        first_draft = asyncio.create_task(
            first_try(self.researcher, replace(ask, question="", emit=buffer))
        )
        try:
            route = await self.router.route(ask)
            ask = replace(
                ask, question=shorten(route.question.strip(), RETRIEVAL_LENGTH) or ask.question
            )
            if elsewhere := _unless_research(route, ask):
                return elsewhere
            buffer.release()
            evidence, attempt = await first_draft
            if not evidence and not self.router.is_worth_pursuing(ask):
                return _finish(replace(ask, question="").reply("chat", ask.say(Phrase.REMARK)))
            return go("research", question=ask.question, evidence=evidence, attempt=attempt)
        finally:
            first_draft.cancel()
            await asyncio.gather(first_draft, return_exceptions=True)


def _by_rule(ask: Ask) -> Next | None:
    earlier = ask.memory.last_asked
    about_earlier = replace(ask, question=earlier.question if earlier else "")
    no_question = replace(ask, question="")
    if ask.turn.answers is not None:
        return _finish(replace(ask, question=ask.turn.answers).reply("noted"))
    # After a question back, "ok" is its answer.
    if rules.small_talk(ask.turn.text) and not ask.memory.asked_back:
        return go("chat", question="")
    if rules.is_empty(ask.turn.text):
        return _finish(no_question.reply("question", ask.say(Phrase.EMPTY)))
    if rules.is_sensitive(ask.prose, ask.context.sensitive_topics):
        return _finish(ask.for_a_person([ask.say(Phrase.SENSITIVE)]))
    if rules.wants_a_person(ask.prose):
        is_bare = earlier and rules.wants_only_a_person(ask.prose)
        return _finish((about_earlier if is_bare else ask).for_a_person())
    if asks_to_run(ask.turn.text):
        return _run(no_question)
    return None


def _unless_research(route: Route, ask: Ask) -> Next | None:
    # A follow-up may name its topic only now that it stands alone.
    if route.to not in ("code", "run") and rules.is_sensitive(
        ask.question, ask.context.sensitive_topics
    ):
        return _finish(ask.for_a_person([ask.say(Phrase.SENSITIVE)]))
    match route.to:
        case "person":
            return _finish(ask.for_a_person())
        case "clarify" if not ask.memory.asked_back:
            return _finish(ask.reply("question", disarmed(route.ask_back)))
        case "run" if FENCE in ask.turn.text or ask.memory.program:
            return _run(ask)
        case "chat" | "code":
            return go(route.to, question=ask.question)
    return None


def _run(ask: Ask) -> Next:
    # With a script attached, "run this" does not mean the thread's last program.
    has_script = any(file.name.lower().endswith(".py") for file in ask.turn.files)
    if program := program_to_run(ask.turn.text, "" if has_script else ask.memory.program):
        return go("code", question=ask.question, pasted=program)
    return _finish(ask.reply("chat", ask.say(Phrase.ONE_PYTHON_BLOCK)))


def _finish(reply: Reply) -> Next:
    return go("finish", ending=reply)


async def after_chat(state: ThreadState) -> str:
    """Chat declines a turn that needs the team's documents."""
    return "finish" if "ending" in state else "research"


async def finish(state: ThreadState) -> ThreadState:
    """The only step that writes the memory, so that a failed turn leaves no trace."""
    reply = state["ending"]
    memory = state.get("memory") or Memory()
    if reply.kind != "failure":
        memory = memory.after(state["turn"], reply, state.get("program"))
    return {"reply": reply, "memory": memory}


def build_assistant(searcher: Searcher, models: Models | None, settings: Settings) -> Graph:
    researcher = ModelResearcher(searcher, models) if models else Quoter(searcher)
    verifier = Verifier(ModelPageReader(models) if models else WordPageReader(), settings)
    dispatcher = Dispatcher(ModelRouter(models) if models else WordRouter(), researcher)

    graph: Builder = StateGraph(ThreadState, RunContext, input_schema=Input)
    graph.add_node("route", dispatcher.route, destinations=("chat", "research", "code", "finish"))
    graph.add_node("chat", build_chat(ModelTalker(models) if models else FixedTalker(), verifier))
    graph.add_node("research", build_research(researcher, verifier))
    graph.add_node("code", build_code(ModelAuthor(models) if models else None, searcher))
    graph.add_node(finish)
    graph.add_edge(START, "route")
    graph.add_conditional_edges("chat", after_chat, ["research", "finish"])
    graph.add_edge("research", "finish")
    graph.add_edge("code", "finish")
    graph.add_edge("finish", END)
    return graph.compile(name="assistant")
