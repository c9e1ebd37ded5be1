"""The nodes that take a reply's calls, each to its answer or to an approver, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import ToolCall
from pydantic import BaseModel

from graphs.agent import endings, offers
from graphs.agent import functions as own
from graphs.agent.lookups import Lookups
from graphs.agent.results import SKIPPED, Results
from graphs.agent.state import AgentState, Answer
from graphs.agent.tables import tables_for
from graphs.approval import request_for, why_no_card
from graphs.evidence import links
from graphs.steps import outcomes, programs
from graphs.steps.about import abilities
from graphs.steps.edits import as_edited
from graphs.steps.step import Step
from graphs.steps.wiring import Next, go
from graphs.text.citations import without_citations
from graphs.text.phrases import Phrase
from graphs.word_rules.pasted import syntax_error
from graphs.word_rules.rules import is_sensitive
from infra import limits
from infra.approvals.results import CODE, LINK, SEARCH
from infra.approvals.types import Action, Request
from infra.knowledge.store.references import MEMBERS

_READERS = {SEARCH: ("pages", "verify_pages"), CODE: ("import test, run", "review_run")}
_NO_LOOKUPS = "No more lookups can be made in this turn."


def to(node: str, state: AgentState, **changes: Any) -> Next:
    return go(node, **vars(state) | changes)


async def next_outcome(state: AgentState) -> str:
    return _reader(state)[0]


@dataclass(frozen=True)
class CallNodes:
    lookups: Lookups
    results: Results

    async def tools(self, state: AgentState, step: Step) -> Next:
        """Lookups go first, then requests in their order, and a call that ends the turn last."""
        if _names_a_sensitive_topic(state, step):
            return endings.for_a_person(state, step, is_sensitive=True)
        for call in state.open_calls:
            if isinstance(_arguments(call), own.SearchDocuments) and state.left["lookups"]:
                return to("search_again", state)
            state = await self._looked_up(call, state, step)
        if not (batch := _next_batch(state)):
            return await self._ended(state, step)
        if any(call["name"] == SEARCH for call in batch):
            return to("propose_search", state)
        if batch[0]["name"] == CODE:
            return to("check_syntax", state)
        return await _propose(batch, state, step)

    async def search_again(self, state: AgentState, step: Step) -> Next:
        """The model has judged its passages, and reworded the question."""
        step.progress("reading")
        call = next(each for each in state.open_calls if each["name"] == "search_documents")
        wanted = own.SearchDocuments.model_validate(call["args"])
        state, answer = await self.lookups.search_again(wanted, state, step)
        state = self._answering(call, answer, replace(state, looked_again=True))
        for search in (
            each for each in state.open_calls if answer.found and each["name"] == SEARCH
        ):
            note = "Not sent: the documents had more. Ask again only if they still fall short."
            state = state.answering(search, {"note": note})
        return to("tools", state)

    async def propose_search(self, state: AgentState, step: Step) -> Next:
        return await _propose(_next_batch(state), state, step)

    async def check_syntax(self, state: AgentState, step: Step) -> Next:
        """A program that does not compile goes back to the model, and costs no card."""
        call = _next_request(state) if state.messages else None
        program = offers.action_of(call, step).text if call else state.pasted
        tables = await tables_for(program, state.evidence, self.lookups.library, step)
        action, seen = await programs.action_for(
            program, state, step, [*state.result_files, *tables]
        )
        problem, error = _why_not(action, state, step), syntax_error(action.text)
        if call and (problem or error):
            return to("tools", state.refusing(call, problem or f"It is not valid Python: {error}"))
        if problem:
            return programs.report(state, step)
        if error:
            return go("retrieve")
        failed_text, failed_with = _last_failure(state, step)
        request = request_for(
            action,
            _reason(call, step) if call else step.say(Phrase.PASTED),
            attempt=state.failed_runs + 1,
            failed_text=failed_text,
            failed_with=failed_with,
        )
        return go("approval", requests=[request], documents=seen)

    async def verify_pages(self, state: AgentState, step: Step) -> Next:
        return await self.read_result(state, step)

    async def review_run(self, state: AgentState, step: Step) -> Next:
        run = outcomes.run_of(state.decided[-1].outcome)
        if state.failed_runs >= limits.TRIES_PER_TURN:
            return programs.report(
                state, step, step.say(Phrase.OUT_OF_TRIES, count=state.failed_runs)
            )
        if not state.messages:
            # Whoever pastes a program wants its output, and a model only if it fails.
            return go("retrieve") if run and not run.ok else programs.report(state, step)
        return await self.read_result(state, step)

    async def read_result(self, state: AgentState, step: Step) -> Next:
        outcome = state.decided[state.outcomes_read].outcome
        if ending := endings.cut_short(outcome, state, step):
            return ending
        call = _next_request(state)
        state, report, numbers = await self.results.read_next(state, step)
        state = state.answering(call, report, numbers)
        if state.outcomes_read < len(state.decided):
            return to(_reader(state)[1], state)
        if outcome.went_wrong or outcome.run == "skipped":
            for later in (each for each in state.open_calls if each["name"] not in own.FUNCTIONS):
                state = state.answering(later, {"note": SKIPPED})
        return to("approval" if state.requests else "tools", state)

    async def _looked_up(self, call: ToolCall, state: AgentState, step: Step) -> AgentState:
        """The state with the call answered, if Vouch holds the answer itself."""
        wanted, library = _arguments(call), self.lookups.library
        if isinstance(wanted, own.Ending):
            return state
        if state.left["lookups"] <= 0:
            return state.refusing(call, _NO_LOOKUPS) if wanted else state
        match wanted:
            case own.ListDocuments():
                answer = await self.lookups.list_documents(wanted, step)
            case own.ReadChannel():
                answer = await self.lookups.read_channel(state, step)
            case own.FindTools(words=words):
                names = [spec.name for spec in offers.best_matches(offers.usable(step), words)]
                state = replace(state, wanted=[*names, *state.wanted])
                answer = Answer({"now_offered": names})
            case own.Remember(line=line):
                state = replace(state, note=" ".join(line.split()))
                answer = Answer({"note": "Not saved yet. Your reply gets a button that saves it."})
            case _ if call["name"] == LINK and (
                parts := await links.indexed(call["args"]["address"], library, step.turn.scope)
            ):
                answer = await self.lookups.best_of(parts, state, step)
            case _:
                return state
        return self._answering(call, answer, state)

    def _answering(self, call: ToolCall, answer: Answer, state: AgentState) -> AgentState:
        state, numbers = state.taking(answer, self.lookups.library.tokens)
        return replace(state, lookups=state.lookups + 1).answering(call, answer.report, numbers)

    async def _ended(self, state: AgentState, step: Step) -> Next:
        """A call that ends the turn counts only alone, since the others may bring the answer."""
        if len(state.open_calls) < len(state.replies[-1].tool_calls):
            for call in state.open_calls:
                state = state.answering(call, {"note": "Not done: read the other results first."})
            return to("agent", state)
        match _arguments(call := state.open_calls[0]):
            case own.Dispute(source=number):
                if ending := await endings.disputed(number, self.lookups.library, state, step):
                    return ending
                return to("agent", state.refusing(call, "That source is no document."))
            case own.AskBack(question=question):
                return endings.asked_back(question, state, step)
            case own.AskAPerson() as wanted:
                return endings.handed_over(wanted, state, step)
            case own.StaySilent():
                return endings.silent(step)
        return endings.leaving(
            await abilities(step.asking(""), self.lookups.library, has_model=True), state
        )


def _arguments(call: ToolCall) -> BaseModel | None:
    """Those of one of the graph's own functions."""
    function = own.FUNCTIONS.get(call["name"])
    return function.model_validate(call["args"]) if function else None


def _next_batch(state: AgentState) -> list[ToolCall]:
    """A program goes alone, since it may read what the calls before it bring."""
    calls = [call for call in state.open_calls if call["name"] not in own.FUNCTIONS]
    return [*takewhile(lambda call: call["name"] != CODE, calls)] or calls[:1]


async def _propose(batch: Sequence[ToolCall], state: AgentState, step: Step) -> Next:
    requests: list[Request] = []
    closed = step.say(Phrase.DOCUMENTS_CLOSED) * (not step.turn.scope.members)
    for call in batch:
        action = await as_edited(offers.action_of(call, step), state.decided, step)
        if problem := _why_not(action, state, step, requests):
            state = state.refusing(call, problem)
        else:
            lead = closed * (action.tool == SEARCH)
            requests.append(request_for(action, f"{lead} {_reason(call, step)}"))
    # A server is offered only to members, so what it returns is only for them.
    seen = [MEMBERS] * any(step.tools[each.action.tool].server for each in requests)
    after = "approval" if requests else "tools"
    return to(after, state, requests=requests, documents=[*state.documents, *seen])


def _next_request(state: AgentState) -> ToolCall:
    return next(call for call in state.open_calls if call["name"] not in own.FUNCTIONS)


def _reader(state: AgentState) -> tuple[str, str]:
    """The edge and the node that take the first unread outcome."""
    tool = state.decided[state.outcomes_read].outcome.action.tool
    return _READERS.get(tool, ("a result", "read_result"))


def _names_a_sensitive_topic(state: AgentState, step: Step) -> bool:
    """A follow-up may name its topic only in the model's words for it."""
    queries = []
    for call in state.open_calls:
        match _arguments(call):
            case own.AskAPerson(why="sensitive") if len(state.open_calls) > 1:
                return True
            case own.SearchDocuments() as wanted:
                queries += wanted.queries
            case None if call["name"] == SEARCH:
                queries.append(offers.action_of(call, step).text)
    return any(is_sensitive(query, step.context.sensitive_topics) for query in queries)


def _why_not(
    action: Action, state: AgentState, step: Step, waiting: Sequence[Request] = ()
) -> str | None:
    if action.tool in state.closed:
        return "That tool was turned down in this turn. Answer without it."
    searches = sum(each.action.tool == SEARCH for each in waiting)
    if action.tool == SEARCH and searches >= state.left["web_searches"]:
        return "No more searches can be made in this turn."
    return why_no_card(action, state.decided, step, waiting)


def _reason(call: ToolCall, step: Step) -> str:
    given = call["args"].get(offers.REASON)
    reason = without_citations(given).strip() if isinstance(given, str) else ""
    return reason or step.say(Phrase.NEEDED_TO_ANSWER, question=step.question)


def _last_failure(state: AgentState, step: Step) -> tuple[str | None, str | None]:
    """The program that this one repairs, and its error."""
    for outcome in state.of_tool(CODE)[-1:]:
        run = outcomes.run_of(outcome)
        if run and not run.ok:
            return outcome.action.text, outcomes.error_of(run, step)
        return None, None
    error = syntax_error(state.pasted)
    return (state.pasted, error) if error else (None, None)
