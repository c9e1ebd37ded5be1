"""The code graph. Each try is a new action with a card of its own, and there are three at most."""

from dataclasses import dataclass, replace

from langgraph.graph import END, START, StateGraph

from graphs.approval import approval, request_for, why_no_card
from graphs.citations import without_citations
from graphs.code.author import Author, Failed
from graphs.code.pasted import syntax_error
from graphs.code.report import error_of, report
from graphs.code.state import Coding
from graphs.code.tables import tables_behind, without_repeats
from graphs.steps.ask import Ask
from graphs.steps.edits import edits_of, is_showable
from graphs.steps.library import Library
from graphs.steps.markdown import literal
from graphs.steps.phrases import Phrase
from graphs.turn import RunContext
from graphs.work import Builder, Ending, Graph, Next, add_step, end, go
from infra import limits
from infra.approvals.results import CODE
from infra.approvals.types import Action
from infra.knowledge.types import Searcher
from infra.llm.failures import ModelFailure


async def entry(state: Coding) -> str:
    return "propose_run" if state.pasted else "read_documentation"


@dataclass(frozen=True)
class Steps:
    author: Author | None
    searcher: Searcher

    async def read_documentation(self, state: Coding, ask: Ask) -> Next:
        if not self.author:
            return end(ask.reply("chat", ask.say(Phrase.CANNOT_WRITE_CODE)))
        ask.progress("reading")
        library, scope = Library.of(self.searcher), ask.turn.scope
        documentation = state.documentation
        if not documentation:
            found = await library.search_each([*filter(None, [state.lookup, ask.question])], scope)
            # Most programs need none, and a search always finds something.
            if state.lookup or found.answerable:
                documentation = await library.read(found.passages, scope)
        tables = await tables_behind(documentation, library, ask) if CODE in ask.tools else []
        documentation = without_repeats(documentation) if tables else documentation
        return go("write", documentation=documentation, tables=tables)

    async def write(self, state: Coding, ask: Ask) -> Next:
        assert self.author
        ask.progress("writing")
        failed = _failed(state, ask)
        try:
            solution = await self.author.write(ask, state, failed)
        except ModelFailure as problem:
            if not failed:
                raise
            return _conclude(
                state, ask, ask.say(Phrase.REPAIR_FAILED, problem=literal(ask.translated(problem)))
            )
        return go("propose_run", solutions=[*state.solutions, solution])

    async def propose_run(self, state: Coding, ask: Ask) -> Next:
        if not state.is_python:
            return end(report(state, ask))
        # After a Retry, the program is the one that an approver had made of it.
        edits = [] if state.cards else await edits_of(CODE, [], ask)
        edits = [edit for edit in edits[-1:] if await is_showable(edit, ask)]
        if edits:
            state = replace(state, pasted=edits[-1].after.text, solutions=[])
        action = (
            edits[-1].after if edits else Action(tool=CODE, text=state.program, files=state.files)
        )
        if why_no_card(action, state.cards, ask):
            return _conclude(state, ask)
        if syntax_error(state.program):
            return go("write") if self.author else _conclude(state, ask)
        failed = _failed(state, ask)
        request = request_for(
            action,
            _reason(state, ask, is_repair=failed is not None),
            attempt=len(state.cards) + 1 if self.author else None,
            failed_text=failed.program if failed else None,
            failed_with=failed.error if failed else None,
        )
        return go(
            "approval",
            request=request,
            pasted=state.pasted,
            solutions=state.solutions,
            documents=[each for edit in edits for each in edit.documents],
        )

    async def review_run(self, state: Coding, ask: Ask) -> Next:
        ran_and_failed = state.cards[-1].outcome.run == "finished" and not state.runs[-1][1].ok
        if ran_and_failed and self.author and len(state.cards) < limits.TRIES_PER_TURN:
            return go("write")
        return _conclude(state, ask)


def _failed(state: Coding, ask: Ask) -> Failed | None:
    """What there is to repair: the last run, or pasted code that does not compile."""
    if state.runs:
        card, run = state.runs[-1]
        editor = card.outcome.decided_by if card.outcome.decision == "edit" else ""
        return Failed(program=card.outcome.action.text, error=error_of(run, ask), edited_by=editor)
    if error := syntax_error(state.pasted):
        return Failed(program=state.pasted, error=error)
    return None


def _reason(state: Coding, ask: Ask, *, is_repair: bool) -> str:
    if not state.solutions:
        return ask.say(Phrase.PASTED)
    solution = state.solutions[-1]
    return without_citations(f"{solution.reflection if is_repair else ''} {solution.explanation}")


def _conclude(state: Coding, ask: Ask, *notes: str) -> Next:
    program = state.runs[-1][0].outcome.action.text if state.runs else state.program
    remembered = program if len(program) <= limits.CODE_LENGTH else ""
    return end(report(state, ask, *notes), program=remembered, program_files=state.files)


def build_code(author: Author | None, searcher: Searcher) -> Graph:
    """Without an author, pasted code is still run, and nothing is written or repaired."""
    steps = Steps(author, searcher)
    graph: Builder = StateGraph(Coding, RunContext, output_schema=Ending)
    graph.add_conditional_edges(START, entry, ["propose_run", "read_documentation"])
    add_step(graph, steps.read_documentation, "write", END)
    add_step(graph, steps.write, "propose_run", END)
    add_step(graph, steps.propose_run, "approval", "write", END)
    graph.add_node(approval)
    graph.add_edge("approval", "review_run")
    add_step(graph, steps.review_run, "write", END)
    return graph.compile(name="code")
