"""The research graph. Its loops are bounded by two more looks, two searches and three checks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph

from graphs.approval import (
    approval,
    closed_tools,
    request_for,
    response_evidence,
    why_no_card,
    why_no_result,
)
from graphs.citations import Evidence
from graphs.research.endings import answered, asks_back, unanswered
from graphs.research.researcher import Researcher
from graphs.research.state import Attempt, Handover, Research
from graphs.steps.ask import Ask
from graphs.steps.edits import as_edited
from graphs.steps.library import RETRIEVAL_LENGTH, within
from graphs.steps.phrases import Phrase
from graphs.steps.web import Verifier
from graphs.turn import RunContext
from graphs.work import Builder, Graph, Next, add_step, end, go
from infra import limits
from infra.approvals.results import CODE, SEARCH
from infra.approvals.types import Action
from infra.errors import VouchError
from infra.text import shorten

MOST_QUERIES = 4


async def first_try(researcher: Researcher, ask: Ask) -> tuple[list[Evidence], Attempt]:
    """Retrieve, grade and draft. The assistant runs this while the router is still deciding."""
    evidence = await researcher.find(ask)
    ask.progress("writing")
    return evidence, await researcher.write(ask, Research(turn=ask.turn, evidence=evidence))


async def after_grading(state: Research) -> str:
    if not state.attempt:
        return "retrieve"
    if state.attempt.needs_program:
        return "compute"
    if state.unfinished:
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
            return go("write", evidence=state.evidence or await self.researcher.find(ask))
        looks_again = state.objection or not state.looked_again
        queries = _rewordings(state) if looks_again else []
        found = await self.researcher.find_again(ask, queries, state.kept, state.unfinished)
        looked = {
            "looked_again": state.looked_again or bool(queries) or not state.unfinished,
            "has_read_on": state.has_read_on or bool(state.unfinished),
        }
        # A draft for "yes" says nothing of its passages: the question came before it.
        graded = state.kept if ask.memory.asked_back else state.evidence
        if state.objection or _texts(found) - _texts(graded):
            return go("write", evidence=found or state.kept, **looked)
        return go("check" if state.attempt.coverage == "enough" else "propose_search", **looked)

    async def write(self, state: Research, ask: Ask) -> Next:
        ask.progress("writing")
        attempt = await self.researcher.write(ask, state)
        update = {"attempt": attempt, "objection": None, "query": ""}
        return go(await after_grading(replace(state, attempt=attempt, objection=None)), **update)

    async def compute(self, state: Research, ask: Ask) -> Next:
        """Leave the turn to the code graph, which can be given a whole table."""
        if CODE not in ask.tools or state.cards:
            return go("give_up")
        return go(END, documentation=[item for item in state.kept if item.kind == "document"])

    async def propose_search(self, state: Research, ask: Ask) -> Next:
        if not (attempt := state.attempt):
            return go("write")
        if attempt.is_general:
            return go("check")
        query = " ".join((state.query or self.researcher.query(ask, attempt)).split())
        action = await as_edited(Action(tool=SEARCH, text=query), state.cards, ask)
        if (
            asks_back(state, ask)
            or len(state.cards) >= limits.SEARCHES_PER_TURN
            or closed_tools(state.cards)
            or why_no_card(action, state.cards, ask)
        ):
            return go("check" if attempt.has_part else "give_up", query=query)
        documents = (
            Phrase.DOCUMENTS_FELL_SHORT if ask.turn.scope.members else Phrase.DOCUMENTS_CLOSED
        )
        shortfall = Phrase.PAGES_FELL_SHORT if state.cards else documents
        reason = f"{ask.say(shortfall)} {attempt.missing}"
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
        # The pages were asked for, so they have the first claim on the budget.
        fitting = within(self.verifier.settings.context_tokens, [*verified.pages, *state.kept])
        evidence = dict.fromkeys([*state.kept, *verified.pages])
        return go("write", evidence=[item for item in evidence if item in fitting])

    async def check(self, state: Research, ask: Ask) -> Next:
        if not state.attempt:
            return go("write")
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

    async def start_over(self, state: Research, ask: Ask) -> dict[str, Any]:
        """Read what the conversation may see now. What its cards brought is kept."""
        if state.started_over:
            raise VouchError(ask.say(Phrase.WITHHELD))
        brought = [item for item in state.evidence if item.kind in ("web", "person")]
        evidence = dict.fromkeys([*brought, *await self.researcher.find(ask)])
        return {
            "evidence": within(self.verifier.settings.context_tokens, evidence),
            "question": shorten(ask.turn.text, RETRIEVAL_LENGTH),
            "attempt": None,
            "objection": None,
            "query": "",
            "started_over": True,
        }


def _texts(evidence: list[Evidence]) -> set[int | str]:
    """What has been read, however it was grouped."""
    return {text for item in evidence for text in item.passage_ids or [item.text]}


def _rewordings(state: Research) -> list[str]:
    """Other words for the documents. On a follow-up, the router's question is the best of them."""
    assert state.attempt
    wordings = [state.question, state.attempt.other_words, *state.attempt.queries[:MOST_QUERIES]]
    if state.objection:
        wordings.append(state.objection.better_question)
    return [each for each in dict.fromkeys(wordings) if each.strip() and each != state.turn.text]


def build_research(researcher: Researcher, verifier: Verifier) -> Graph:
    steps = Steps(researcher, verifier)
    graph: Builder = StateGraph(Research, RunContext, output_schema=Handover)
    add = partial(add_step, graph, on_loss=steps.start_over)
    graded = ["retrieve", "compute", "propose_search", "check"]
    graph.add_conditional_edges(START, after_grading, graded)
    add(steps.retrieve, "write", "propose_search", "check")
    add(steps.write, *graded)
    add(steps.compute, "give_up", END)
    add(steps.propose_search, "approval", "write", "check", "give_up")
    graph.add_node(approval)
    graph.add_edge("approval", "verify_pages")
    add(steps.verify_pages, "write", "propose_search", END)
    add(steps.check, "write", "retrieve", "give_up", END)
    add(steps.give_up, END)
    return graph.compile(name="research")
