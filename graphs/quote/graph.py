"""The graph of quote mode. A turn raises at most one card."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

from langgraph.graph import END, START, StateGraph

from graphs.approval import approval, request_for, why_no_card
from graphs.evidence import links
from graphs.evidence.library import RETRIEVAL_LENGTH, Library
from graphs.evidence.web import WebRules
from graphs.quote.followup import topic_of
from graphs.quote.nothing_near import in_place_of_a_card, why_nothing
from graphs.quote.pages import vetted
from graphs.quote.quoter import QUOTES, Found, Quoter
from graphs.quote.thread import question_of
from graphs.state.context import RunContext
from graphs.state.evidence import Evidence
from graphs.state.memory import Artifacts
from graphs.state.working import Ending, TurnState
from graphs.steps import outcomes, programs, replies
from graphs.steps.about import abilities, holdings
from graphs.steps.edits import as_edited
from graphs.steps.step import Step
from graphs.steps.wiring import Builder, Graph, Next, add_step, end, go
from graphs.text.markdown import literal
from graphs.text.phrases import Phrase
from graphs.word_rules import rules
from graphs.word_rules.pasted import asks_to_run, is_offered_to_run, syntax_error
from graphs.word_rules.subject import asks_again, only_points
from infra.approvals.results import CODE, LINK, SEARCH
from infra.approvals.types import Action
from infra.knowledge.search.scoring.closeness import Closeness
from infra.text import looks_like_a_question, shorten

_READING_WORDS = re.compile(r"\b(?:read|link|page|about|article)\b|읽어\S*|링크\S*|페이지\S*", re.I)


@dataclass(kw_only=True)
class QuoteState(TurnState):
    started_over: bool = False
    """Something that it had read was lost, and its query may hold that."""
    query: str = ""
    """One message, and never an earlier one: approvers read it, and it leaves the company."""
    why: list[str] = field(default_factory=list)
    """What more there is to say of a search that found nothing."""


@dataclass(frozen=True)
class Nodes:
    library: Library
    quoter: Quoter
    web: WebRules

    async def route(self, state: QuoteState, step: Step) -> Next:
        if state.decided:
            return go("report")
        if step.turn.wants_search:
            return go("propose_search", query=step.prose)
        text, no_question = step.turn.text, step.asking("")
        if rules.wants_a_person(step.prose):
            earlier = rules.wants_only_a_person(step.prose) and step.memory.last_asked
            return end(replies.for_a_person(step.asking(earlier.question) if earlier else step))
        if _wants_a_run(step):
            if program := programs.pasted_program(step):
                return go("propose_run", pasted=program)
            return end(replies.compose(no_question, "chat", step.say(Phrase.ONE_PYTHON_BLOCK)))
        if phrase := rules.small_talk(text):
            return end(replies.compose(no_question, "chat", step.say(phrase)))
        if rules.wants_code(step.prose) or not step.prose:
            return end(replies.compose(step, "chat", step.say(Phrase.CANNOT_WRITE_CODE)))
        match rules.asks_about_itself(step.prose):
            case "about":
                return end(await abilities(no_question, self.library, has_model=False))
            case "documents":
                return end(await holdings(no_question, self.library))
        return go("read_link" if _only_points_at_a_link(step.prose) else "search")

    async def search(self, state: QuoteState, step: Step) -> Next:
        step.progress("reading")
        asked = shorten(question_of(step), RETRIEVAL_LENGTH)
        found = await self.quoter.find(step, asked)
        if found.question and found.question != shorten(step.prose, RETRIEVAL_LENGTH):
            step = step.asking(found.question)
        if question := _sensitive_reading(step, found):
            tried = [step.say(Phrase.SENSITIVE_ON_READING)]
            return end(replies.for_a_person(step.asking(question), tried=tried))
        if found.quotes:
            return end(await self.quoter.reply(step, found))
        if not state.decided and await self._has_a_link_to_read(step):
            return go("read_link")
        if not state.decided and (reply := await in_place_of_a_card(step, asked, self.quoter)):
            return end(reply)
        why, seen = await why_nothing(step, found, self.quoter)
        return go("propose_search", question=step.question, query=asked, why=why, documents=seen)

    async def propose_search(self, state: QuoteState, step: Step) -> Next:
        query = " ".join(state.query.split())
        action = await as_edited(Action(tool=SEARCH, text=query), state.decided, step)
        if not state.decided and not why_no_card(action, state.decided, step):
            is_member = step.turn.scope.members
            reason = Phrase.NOTHING_NEAR if is_member else Phrase.DOCUMENTS_CLOSED
            reason = Phrase.SEARCH_WANTED if step.turn.wants_search else reason
            request = request_for(action, " ".join([step.say(reason), *state.why]))
            return go("approval", requests=[request])
        why = [step.say(Phrase.UNKNOWN), *map(literal, state.why)]
        if (spec := step.tools.get(SEARCH)) and not state.decided and len(query) > spec.max_length:
            why.append(step.say(Phrase.QUERY_TOO_LONG, limit=spec.max_length))
        tried = outcomes.searches_tried(state, step, with_queries=not state.started_over)
        return end(outcomes.unanswered(state, step, *why, tried=tried))

    async def read_link(self, state: QuoteState, step: Step) -> Next:
        [address, *_] = links.pasted(step.prose)
        if parts := await links.indexed(address, self.library, step.turn.scope):
            return await self._quote_page(parts, step)
        action = await as_edited(Action(tool=LINK, text=address), state.decided, step)
        if why_no_card(action, state.decided, step):
            return end(replies.compose(step, "chat", step.say(Phrase.LINK_NOT_READ)))
        reason = step.say(Phrase.NEEDED_TO_ANSWER, question=step.question)
        return go("approval", requests=[request_for(action, reason)])

    async def propose_run(self, state: QuoteState, step: Step) -> Next:
        action, documents = await programs.action_for(state.pasted, state, step)
        if why_no_card(action, state.decided, step) or syntax_error(action.text):
            return programs.report(state, step)
        request = request_for(action, step.say(Phrase.PASTED))
        return go("approval", requests=[request], documents=documents)

    async def report(self, state: QuoteState, step: Step) -> Next:
        outcome = state.decided[-1].outcome
        tool, result = outcome.action.tool, outcome.result
        if tool == CODE:
            return programs.report(state, step)
        # A model that has been switched off since may have called other tools.
        ran, files = outcomes.what_ran(state, step), outcomes.files_returned(state)
        if sentence := outcomes.why_no_result(outcome, step):
            return end(replies.compose(step, "failure", sentence, *ran, files=files))
        if ran:
            refusals = outcomes.refusals(state, step)
            return end(replies.compose(step, "chat", *ran, *refusals, files=files))
        if outcome.decision == "respond":
            return end(outcomes.unanswered(state, step, tried=[]))
        if tool == LINK and result:
            return await self._quote_page(links.fetched(result), step)
        if tool != SEARCH:
            unread = step.say(Phrase.LINK_NOT_READ) * (tool == LINK)
            return end(replies.compose(step, "chat", unread, outcomes.refusal(outcome, step)))
        query, pages = outcome.action.text, self.web.allowed(result) if result else []
        if ranked := self.web.ranked(pages, await vetted(pages, query, self.quoter.closeness)):
            found = Found(ranked[:QUOTES], query, query)
            reply = await self.quoter.reply(step, found, may_search=False)
            return end(reply, artifacts=Artifacts(results=ranked[::-1]))
        # The documents may have changed while the card was open. After a click, they were quoted.
        return go("propose_search" if step.turn.wants_search else "search")

    async def _has_a_link_to_read(self, step: Step) -> bool:
        if not (pasted := links.pasted(step.prose)):
            return False
        scope = step.turn.scope
        return LINK in step.tools or bool(await links.indexed(pasted[0], self.library, scope))

    async def _quote_page(self, parts: list[Evidence], step: Step) -> Next:
        asked = "" if _only_points_at_a_link(step.prose) else links.unlinked(step.question)
        found = await self.quoter.among(step, asked, parts) if asked else Found(parts[:1])
        return end(await self.quoter.reply(step, replace(found, question="")))


def _sensitive_reading(step: Step, found: Found) -> str:
    """A question that the documents do not answer by itself may go on from a sensitive one."""
    readings, earlier = [found.question], step.memory.last_asked
    stands_alone = found.settles or (found.findings and found.findings.answerable)
    if earlier and looks_like_a_question(found.asked) and not stands_alone:
        readings.append(f"{topic_of(earlier)} {found.asked}")
    topics = step.context.sensitive_topics
    return next((each for each in readings if rules.is_sensitive(each, topics)), "")


def _wants_a_run(step: Step) -> bool:
    """A file that is sent straight after a program is what that program was missing."""
    text, memory = step.turn.text, step.memory
    follows_a_run = any(each.kind == "code" for each in memory.exchanges[-1:])
    is_named = any(file.name in memory.program for file in step.turn.files)
    again = follows_a_run and (is_named or (asks_again(text) and only_points(text)))
    return again or asks_to_run(text) or is_offered_to_run(text)


def _only_points_at_a_link(prose: str) -> bool:
    return bool(links.pasted(prose)) and only_points(_READING_WORDS.sub(" ", links.unlinked(prose)))


def _start_over(state: QuoteState) -> Next | None:
    return None if state.started_over or state.pasted else go("route", started_over=True)


def build_quote(library: Library, closeness: Closeness, web: WebRules) -> Graph:
    nodes = Nodes(library, Quoter(library, closeness), web)
    graph: Builder = StateGraph(QuoteState, RunContext, output_schema=Ending)
    add = partial(add_step, graph, on_loss=_start_over)
    graph.add_edge(START, "route")
    add(
        nodes.route,
        {
            "search": "a question",
            "propose_search": "Search the web",
            "read_link": "a link",
            "propose_run": "a program",
            "report": "decided",
            END: "a set reply",
        },
    )
    add(nodes.search, {END: "a quote", "propose_search": "nothing near", "read_link": "a link"})
    add(nodes.propose_search, {"approval": "a card", END: "a person"})
    add(nodes.read_link, {"approval": "a card", END: "indexed"})
    add(nodes.propose_run, {"approval": "valid syntax", END: "cannot run"})
    graph.add_node(approval)
    graph.add_edge("approval", "report")
    add(nodes.report, {END: "a result", "search": "no page", "propose_search": "no page"})
    return graph.compile(name="quote")
