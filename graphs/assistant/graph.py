"""The entry graph, and the one place that chooses between a model and quote mode."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from graphs.assistant.about import abilities, holdings
from graphs.assistant.router import ModelRouter, Route, Router, WordRouter
from graphs.assistant.state import Input, ThreadState
from graphs.chat.graph import build_chat
from graphs.chat.links import is_about_a_link
from graphs.chat.talker import FixedTalker, ModelTalker
from graphs.citations import disarmed
from graphs.code.author import ModelAuthor
from graphs.code.graph import build_code
from graphs.code.pasted import FENCE, asks_to_run, program_to_run
from graphs.material.quoting import ConversationQuoter
from graphs.memory import Memory
from graphs.research.graph import build_research, first_try
from graphs.research.researcher import ModelResearcher, Researcher
from graphs.steps.ask import Ask
from graphs.steps.library import RETRIEVAL_LENGTH, Library
from graphs.steps.phrases import Phrase
from graphs.steps.screening import screen
from graphs.steps.web import ModelPageReader, Verifier, WordPageReader
from graphs.turn import Draft, Progress, Reply, RunContext
from graphs.word_rules import rules
from graphs.work import Builder, Graph, Next, go, log_or_reraise
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.search.scoring.closeness import Closeness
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
    library: Library | None = None

    async def route(self, state: ThreadState, runtime: Runtime[RunContext]) -> Any:
        context = runtime.context or RunContext()
        turn, memory = state["turn"], state.get("memory") or Memory()
        now = await screen(turn, memory, context, documents=turn.documents)
        question = shorten(now.turn.text, RETRIEVAL_LENGTH)
        ask = Ask(now.turn, now.memory, question, context, runtime.stream_writer)
        ask = ask.having_seen([*(now.memory.documents or ()), *now.turn.documents])
        try:
            chosen = _by_rule(ask) or await self._by_router(ask)
            return replace(chosen, update={**(chosen.update or {}), "memory": now.memory})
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
            if about := await self._about_itself(route, replace(ask, question="")):
                return _finish(about)
            buffer.release()
            evidence, attempt = await first_draft
            answered = attempt.coverage == "enough"
            if self.library and await is_about_a_link(ask, self.library, answered=answered):
                return go("chat", question=ask.question)
            if not evidence and not self.router.is_worth_pursuing(ask):
                return _finish(replace(ask, question="").reply("chat", ask.say(Phrase.REMARK)))
            return go("research", question=ask.question, evidence=evidence, attempt=attempt)
        finally:
            first_draft.cancel()
            await asyncio.gather(first_draft, return_exceptions=True)

    async def _about_itself(self, route: Route, ask: Ask) -> Reply | None:
        if route.to == "about" and self.library:
            has_model = isinstance(self.researcher, ModelResearcher)
            return await abilities(ask, self.library, has_model=has_model)
        if route.to == "documents" and self.library and self.library.documents:
            return await holdings(ask, self.library)
        return None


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
        return _finish(ask.for_a_person([ask.say(Phrase.SENSITIVE_ON_READING)]))
    match route.to:
        case "person":
            return _finish(ask.for_a_person())
        case "clarify" if not ask.memory.asked_back:
            return _finish(ask.reply("question", disarmed(route.ask_back)))
        case "run" if FENCE in ask.turn.text or ask.memory.program:
            return _run(ask)
        case "chat":
            return go("chat", question=ask.question)
        case "code":
            return go("code", question=ask.question, lookup=route.lookup.strip())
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


async def after_research(state: ThreadState) -> str:
    """Research declines a question that only a program can answer."""
    return "finish" if "ending" in state else "code"


async def finish(state: ThreadState) -> ThreadState:
    """The only step that adds to the memory, so that a failed turn leaves no trace."""
    reply = state["ending"]
    memory = state.get("memory") or Memory()
    if reply.kind != "failure":
        if memory.is_unaccounted:
            memory = memory.without_replies()
        memory = memory.after(
            state["turn"], reply, state.get("program"), state.get("program_files")
        )
    return {"reply": reply, "memory": memory}


def build_assistant(
    searcher: Searcher, models: Models | None, settings: Settings, embedder: Embedder | None = None
) -> Graph:
    """Without an `embedder`, quote mode picks its sentences by their words alone."""
    library = Library.of(searcher, settings.context_tokens)
    quoter = ConversationQuoter(searcher, Closeness(embedder))
    researcher = ModelResearcher(library, models) if models else quoter
    verifier = Verifier(ModelPageReader(models) if models else WordPageReader(), settings)
    dispatcher = Dispatcher(
        ModelRouter(models) if models else WordRouter(quoter), researcher, library
    )

    graph: Builder = StateGraph(ThreadState, RunContext, input_schema=Input)
    graph.add_node("route", dispatcher.route, destinations=("chat", "research", "code", "finish"))
    talker = ModelTalker(models) if models else FixedTalker()
    graph.add_node("chat", build_chat(talker, verifier, library))
    graph.add_node("research", build_research(researcher, verifier))
    graph.add_node("code", build_code(ModelAuthor(models) if models else None, library))
    graph.add_node(finish)
    graph.add_edge(START, "route")
    graph.add_conditional_edges("chat", after_chat, ["research", "finish"])
    graph.add_conditional_edges("research", after_research, ["code", "finish"])
    graph.add_edge("code", "finish")
    graph.add_edge("finish", END)
    return graph.compile(name="assistant")
