"""The loop. Every pass through it uses up something in `AgentState.left`, or one of three tries."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, StateGraph

from graphs.agent import endings
from graphs.agent.calls import CallNodes, next_outcome, to
from graphs.agent.check import Check, check_reply
from graphs.agent.lookups import Lookups
from graphs.agent.model import next_reply
from graphs.agent.results import Results, text_of
from graphs.agent.state import AgentState
from graphs.approval import approval, closed_tools
from graphs.evidence.library import Library
from graphs.evidence.web import WebRules
from graphs.state.context import RunContext
from graphs.state.working import Ending
from graphs.steps import programs, replies
from graphs.steps.step import Step
from graphs.steps.wiring import Builder, Graph, Next, add_step, end, go
from graphs.text.citations import cited_in
from graphs.text.phrases import Phrase
from graphs.word_rules.pasted import only_asks_to_run
from graphs.word_rules.rules import is_sensitive
from infra import limits
from infra.llm.models import Models

# The nodes that do what each graph of earlier releases did, for `vouch graph NAME`.
PARTS = {
    "research": ("search_again", "propose_search", "approval", "verify_pages"),
    "chat": ("approval", "read_result"),
    "code": ("check_syntax", "approval", "review_run"),
}
CORE = (START, "retrieve", "agent", "tools", "check", "rewrite", END)


@dataclass(frozen=True)
class Nodes:
    lookups: Lookups
    results: Results
    models: Models

    async def retrieve(self, state: AgentState, step: Step) -> Next:
        if not (state.decided or state.pasted) and only_asks_to_run(step.turn.text):
            if program := programs.pasted_program(step):
                return go("check_syntax", pasted=program)
            if not step.turn.files and not step.context.thread:
                return end(
                    replies.compose(step.asking(""), "chat", step.say(Phrase.ONE_PYTHON_BLOCK))
                )
        if state.decided and (ending := endings.cut_short(state.decided[-1].outcome, state, step)):
            return ending
        step.progress("reading")
        evidence = await self.lookups.first_look(step)
        documents = [*state.documents, *(step.memory.documents or ())]
        state = replace(state, evidence=evidence, documents=documents)
        # These were decided before the model had a say, or in a try that has been dropped.
        for each in state.decided:
            state, report, numbers = await self.results.read_next(state, step)
            action = {"tool": each.outcome.action.tool, "with": text_of(each.outcome, state)}
            state = replace(state, earlier=[*state.earlier, action | report | {"sources": numbers}])
        return to("agent", state)

    async def agent(self, state: AgentState, step: Step) -> Next:
        if state.wasted_replies >= limits.TRIES_PER_TURN:
            return endings.gave_up(state, step, step.say(Phrase.UNVERIFIED))
        step.progress("writing")
        languages = await self.lookups.library.documents.languages(step.turn.scope)
        reply = await next_reply(self.models, state, step, languages)
        return go(
            "tools" if reply.tool_calls else "check",
            messages=[*state.messages, reply],
            closed=closed_tools(state.decided),
        )

    async def check(self, state: AgentState, step: Step) -> Next:
        text = endings.without_invented_links(state.replies[-1].text, state, step)
        if state.results and not cited_in(text):
            return _objecting(state, "It cited none of the sources.")
        step.progress("checking")
        check = await check_reply(self.models, state, step, text)
        topics = step.context.sensitive_topics
        # A follow-up may name its topic only now that it stands alone.
        is_named = check.rests_on != "new code" and is_sensitive(check.question, topics)
        if topics and (check.sensitive or is_named):
            step = endings.standing_alone(check.question, step)
            return endings.for_a_person(state, step, is_sensitive=True)
        if step.context.is_uncalled and not check.question.strip():
            return endings.silent(step)
        if problem := _problem(check, text):
            return _objecting(state, problem)
        asks_nothing = not check.question.strip() and not cited_in(text) and check.answers == "all"
        step = step.asking("") if asks_nothing else endings.standing_alone(check.question, step)
        return await endings.answered(text, check, self.lookups.library, state, step)

    async def rewrite(self, state: AgentState, step: Step) -> Next:
        if state.failed_checks >= limits.TRIES_PER_TURN:
            return endings.gave_up(state, step, step.say(Phrase.UNVERIFIED))
        return go("agent")


def _problem(check: Check, text: str) -> str:
    """What the model is told, or nothing if the reply may be sent."""
    if check.support == "unclear":
        return f"Its sources are too vague. {check.problem} Look for better ones."
    if check.support == "unsupported":
        return check.problem or "Its sources do not support it."
    if check.answers == "beside the point":
        return f"It does not answer this: {check.question} {check.problem}"
    if check.rests_on == "sources" and not cited_in(text):
        return "It cited no source."
    return ""


def _objecting(state: AgentState, problem: str) -> Next:
    failed = state.failed_checks + 1
    objection = HumanMessage(
        f"Your reply failed its check and was not sent. {problem} "
        f"Tries left: {limits.TRIES_PER_TURN - failed}."
    )
    return go("rewrite", messages=[*state.messages, objection], failed_checks=failed)


def _start_over(state: AgentState) -> Next | None:
    """Read what the conversation may see now. What its requests brought is read again."""
    if state.started_over or state.pasted:
        return None
    fresh: dict[str, Any] = vars(AgentState(turn=state.turn, decided=state.decided))
    return go("retrieve", **fresh | {"started_over": True})


def build_agent(library: Library, models: Models, web: WebRules) -> Graph:
    lookups = Lookups(library)
    results = Results(lookups, models, web)
    nodes, calls = Nodes(lookups, results, models), CallNodes(lookups, results)
    graph: Builder = StateGraph(AgentState, RunContext, output_schema=Ending)
    add = partial(add_step, graph, on_loss=_start_over)
    graph.add_edge(START, "retrieve")
    add(nodes.retrieve, {"agent": "first sources", "check_syntax": "run this"})
    add(nodes.agent, {"check": "a draft", "tools": "calls"})
    add(
        calls.tools,
        {
            "search_again": "passages judged short",
            "propose_search": "documents fall short",
            "check_syntax": "a program",
            "approval": "a link or a tool",
            "agent": "all answered",
            END: "a question back, or a person",
        },
    )
    add(calls.search_again, {"tools": "reworded"})
    add(calls.propose_search, {"approval": "a query", "tools": "refused"})
    add(calls.check_syntax, {"approval": "valid", "tools": "syntax error"})
    graph.add_node(approval)
    graph.add_conditional_edges(
        "approval",
        next_outcome,
        {"pages": "verify_pages", "import test, run": "review_run", "a result": "read_result"},
    )
    add(calls.verify_pages, {"tools": "pages on topic"})
    add(calls.review_run, {"tools": "output, or an error to repair", END: "third failure"})
    add(calls.read_result, {"tools": "a source", "approval": "the next call"})
    add(nodes.check, {END: "supported", "rewrite": "an objection"})
    add(nodes.rewrite, {"agent": "again", END: "third failure"})
    return graph.compile(name="agent")
