"""The entry graph: what every turn passes through, around the agent or quote mode."""

from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from graphs.agent.graph import build_agent
from graphs.evidence.library import RETRIEVAL_LENGTH, Library
from graphs.evidence.web import WebRules
from graphs.quote.graph import build_quote
from graphs.state.context import RunContext
from graphs.state.memory import Artifacts, Memory
from graphs.state.turn import Reply
from graphs.state.working import Input, ThreadState
from graphs.steps import replies
from graphs.steps.screening import screen
from graphs.steps.standing import with_standing
from graphs.steps.step import Step
from graphs.steps.wiring import Builder, Graph, go
from graphs.text.phrases import Phrase
from graphs.word_rules import rules
from infra.config.settings import Settings
from infra.knowledge.embedding.embedders import Embedder
from infra.knowledge.search.scoring.closeness import Closeness
from infra.llm.models import Models
from infra.text import shorten


def _settled(step: Step) -> Reply | None:
    """The reply to a message that leaves nothing to judge, or that no model may see."""
    text, earlier = step.turn.text, step.memory.last_asked
    if step.turn.answers is not None:
        return replies.compose(step.asking(step.turn.answers), "noted")
    if rules.is_empty(text) and not rules.small_talk(text):
        return replies.compose(step.asking(""), "question", step.say(Phrase.EMPTY))
    if rules.is_sensitive(step.prose, step.context.sensitive_topics):
        return replies.for_a_person(step, tried=[step.say(Phrase.SENSITIVE)])
    if rules.is_bare_request_for_a_person(step.prose):
        return replies.for_a_person(step.asking(earlier.question) if earlier else step)
    return None


async def finish(state: ThreadState, runtime: Runtime[RunContext]) -> ThreadState:
    """The only step that adds to the memory, so that a failed turn leaves no trace."""
    reply, memory = state["ending"], state.get("memory") or Memory()
    step = Step(state["turn"], memory, reply.question, runtime.context, runtime.stream_writer)
    reply = await with_standing(reply, step)
    if reply.kind != "failure":
        if memory.is_unaccounted:
            memory = memory.without_replies()
        memory = memory.after(state["turn"], reply, state.get("artifacts") or Artifacts())
    return {"reply": reply, "memory": memory}


def build_assistant(
    library: Library, models: Models | None, settings: Settings, embedder: Embedder | None = None
) -> Graph:
    """Without an `embedder`, quote mode picks its sentences by their words alone."""
    web = WebRules(settings)
    if models:
        mode, inner = "agent", build_agent(library, models, web)
    else:
        mode, inner = "quote", build_quote(library, Closeness(embedder), web)

    async def guard(state: ThreadState, runtime: Runtime[RunContext]) -> Any:
        if "decided" in state:
            # The graph that began this turn has let it through already.
            return go(mode, **state)
        turn, memory = state["turn"], state.get("memory") or Memory()
        now = await screen(turn, memory, runtime.context, documents=turn.documents)
        question = shorten(now.turn.text, RETRIEVAL_LENGTH)
        step = Step(now.turn, now.memory, question, runtime.context, runtime.stream_writer)
        step = step.having_seen([*(now.memory.documents or ()), *now.turn.documents])
        if reply := _settled(step):
            return go("finish", ending=reply, memory=now.memory)
        return go(mode, memory=now.memory)

    graph: Builder = StateGraph(ThreadState, RunContext, input_schema=Input)
    graph.add_node(guard, destinations=(mode, "finish"))
    graph.add_node(mode, inner)
    graph.add_node(finish)
    graph.add_edge(START, "guard")
    graph.add_edge(mode, "finish")
    graph.add_edge("finish", END)
    return graph.compile(name="assistant")
