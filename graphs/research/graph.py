"""The research graph. Its loops are bounded by one second look, two searches and three checks."""

from dataclasses import dataclass, replace

from langgraph.graph import END, START, StateGraph

from graphs.approval import (
    approval,
    closed_tools,
    request_for,
    response_evidence,
    why_no_card,
    why_no_result,
)
from graphs.citations import Evidence, cited_in
from graphs.research.endings import answered, unanswered
from graphs.research.researcher import Researcher
from graphs.research.state import Attempt, Research
from graphs.steps.ask import Ask
from graphs.steps.phrases import Phrase
from graphs.steps.web import Verifier
from graphs.turn import RunContext
from graphs.work import Builder, Ending, Graph, Next, add_step, end, go
from infra import limits
from infra.approvals.results import SEARCH
from infra.approvals.types import Action


async def first_try(researcher: Researcher, ask: Ask) -> tuple[list[Evidence], Attempt]:
    """Retrieve, grade and draft. The assistant runs this while the router is still deciding."""
    evidence = await researcher.find(ask)
    ask.progress("writing")
    return evidence, await researcher.write(ask, Research(turn=ask.turn, evidence=evidence))


async def after_grading(state: Research) -> str:
    if not state.attempt:
        return "retrieve"
    if state.attempt.coverage == "enough":
        return "check"
    return "retrieve" if _rewordings(state) and not state.looked_again else "propose_search"


@dataclass(frozen=True)
class Steps:
    researcher: Researcher
    verifier: Verifier

    async def retrieve(self, state: Research, ask: Ask) -> Next:
        ask.progress("reading")
        if not state.attempt:
            return go("write", evidence=await self.researcher.find(ask))
        found = await self.researcher.find_again(ask, _rewordings(state))
        # A draft for "yes" says nothing of its passages: the question came before it.
        graded = state.kept if ask.memory.asked_back else state.evidence
        new = [item for item in found if item not in graded]
        if not new and not state.objection:
            return go("propose_search", looked_again=True)
        return go("write", evidence=[*state.kept, *new], looked_again=True)

    async def write(self, state: Research, ask: Ask) -> Next:
        ask.progress("writing")
        attempt = await self.researcher.write(ask, state)
        update = {"attempt": attempt, "objection": None, "query": ""}
        return go(await after_grading(replace(state, attempt=attempt, objection=None)), **update)

    async def propose_search(self, state: Research, ask: Ask) -> Next:
        assert state.attempt
        query = " ".join((state.query or self.researcher.query(ask, state.attempt)).split())
        action = Action(tool=SEARCH, text=query)
        if (
            len(state.cards) >= limits.SEARCHES_PER_TURN
            or closed_tools(state.cards)
            or why_no_card(action, state.cards, ask)
        ):
            has_part = state.attempt.coverage == "partly" and cited_in(state.attempt.answer)
            return go("check" if has_part else "give_up", query=query)
        documents = (
            Phrase.DOCUMENTS_FELL_SHORT if ask.turn.scope.members else Phrase.DOCUMENTS_CLOSED
        )
        shortfall = Phrase.PAGES_FELL_SHORT if state.cards else documents
        reason = f"{ask.say(shortfall)} {state.attempt.missing}"
        return go("approval", request=request_for(action, reason))

    async def verify_pages(self, state: Research, ask: Ask) -> Next:
        outcome = state.cards[-1].outcome
        if sentence := why_no_result(outcome, ask):
            return end(ask.reply("failure", sentence))
        if outcome.decision == "respond":
            return go("write", evidence=[*state.kept, response_evidence(outcome)])
        if outcome.run != "finished":
            return go("propose_search")
        ask.progress("searching")
        verified = await self.verifier.verify(ask, outcome, state.kept)
        if not verified.pages:
            return go("propose_search", query=verified.better_query)
        return go("write", evidence=list(dict.fromkeys([*state.kept, *verified.pages])))

    async def check(self, state: Research, ask: Ask) -> Next:
        assert state.attempt
        ask.progress("checking")
        check = await self.researcher.check(ask, state)
        on_point = check.answers_question or state.attempt.coverage == "partly"
        if check.support == "supported" and on_point:
            return end(answered(state, ask))
        update = {"objection": check, "failed_checks": state.failed_checks + 1}
        if state.failed_checks + 1 >= limits.TRIES_PER_TURN:
            return go("give_up", **update)
        if check.support == "unsupported":
            return go("write", **update)
        if check.support == "unclear":
            return go("retrieve", **update)
        return go("retrieve", question=check.better_question.strip() or state.question, **update)

    async def give_up(self, state: Research, ask: Ask) -> Next:
        return end(unanswered(state, ask))


def _rewordings(state: Research) -> list[str]:
    """Other words for the documents. On a follow-up, the router's question is the best of them."""
    assert state.attempt
    wordings = [state.question, state.attempt.other_words]
    if state.objection:
        wordings.append(state.objection.better_question)
    return [each for each in dict.fromkeys(wordings) if each.strip() and each != state.turn.text]


def build_research(researcher: Researcher, verifier: Verifier) -> Graph:
    steps = Steps(researcher, verifier)
    graph: Builder = StateGraph(Research, RunContext, output_schema=Ending)
    graded = ["retrieve", "propose_search", "check"]
    graph.add_conditional_edges(START, after_grading, graded)
    add_step(graph, steps.retrieve, "write", "propose_search")
    add_step(graph, steps.write, *graded)
    add_step(graph, steps.propose_search, "approval", "check", "give_up")
    graph.add_node(approval)
    graph.add_edge("approval", "verify_pages")
    add_step(graph, steps.verify_pages, "write", "propose_search", END)
    add_step(graph, steps.check, "write", "retrieve", "give_up", END)
    add_step(graph, steps.give_up, END)
    return graph.compile(name="research")
