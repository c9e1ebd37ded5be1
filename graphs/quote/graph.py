"""The graph of quote mode. A turn raises at most one card."""

import re
from dataclasses import dataclass
from functools import partial

from langgraph.graph import END, START, StateGraph

from graphs.approval import approval, request_for, why_no_card
from graphs.evidence import links
from graphs.evidence.library import RETRIEVAL_LENGTH, Library
from graphs.evidence.thread import match_scores
from graphs.evidence.web import WebRules
from graphs.quote.pages import vetted_by_words
from graphs.quote.quoter import QUOTES
from graphs.quote.thread import ConversationQuoter
from graphs.state.context import RunContext
from graphs.state.evidence import Evidence
from graphs.state.memory import Artifacts
from graphs.state.working import Ending, TurnState
from graphs.steps import outcomes, programs, replies
from graphs.steps.about import abilities, holdings
from graphs.steps.edits import as_edited
from graphs.steps.step import Step
from graphs.steps.wiring import Builder, Graph, Next, add_step, end, go
from graphs.text.phrases import Phrase
from graphs.word_rules import rules
from graphs.word_rules.pasted import asks_to_run, is_offered_to_run, syntax_error
from graphs.word_rules.subject import meant, only_points
from infra.approvals.results import CODE, LINK, SEARCH
from infra.approvals.types import Action
from infra.knowledge.search.scoring.closeness import Closeness
from infra.text import looks_like_a_question, shorten
from infra.text.terms import keywords

_READING_WORDS = re.compile(r"\b(?:read|link|page|about|article)\b|읽어\S*|링크\S*|페이지\S*", re.I)


@dataclass(kw_only=True)
class QuoteState(TurnState):
    started_over: bool = False
    """Something that it had read was lost, and its query may hold that."""


@dataclass(frozen=True)
class Nodes:
    library: Library
    quoter: ConversationQuoter
    web: WebRules

    async def route(self, state: QuoteState, step: Step) -> Next:
        if state.decided:
            return go("report")
        text, no_question = step.turn.text, step.asking("")
        if phrase := rules.small_talk(text):
            return end(replies.compose(no_question, "chat", step.say(phrase)))
        if rules.wants_a_person(step.prose):
            earlier = rules.wants_only_a_person(step.prose) and step.memory.last_asked
            return end(replies.for_a_person(step.asking(earlier.question) if earlier else step))
        if not asks_to_run(text) and (rules.wants_code(step.prose) or not step.prose):
            return end(replies.compose(step, "chat", step.say(Phrase.CANNOT_WRITE_CODE)))
        if asks_to_run(text) or is_offered_to_run(text):
            if program := programs.pasted_program(step):
                return go("propose_run", pasted=program)
            return end(replies.compose(no_question, "chat", step.say(Phrase.ONE_PYTHON_BLOCK)))
        match rules.asks_about_itself(step.prose):
            case "about":
                return end(await abilities(no_question, self.library, has_model=False))
            case "documents":
                return end(await holdings(no_question, self.library))
        return go("search")

    async def search(self, state: QuoteState, step: Step) -> Next:
        step.progress("reading")
        step = step.asking(shorten((await self._question(step)).strip(), RETRIEVAL_LENGTH))
        # A follow-up may name its topic only now that it stands alone.
        if rules.is_sensitive(step.question, step.context.sensitive_topics):
            return end(replies.for_a_person(step, tried=[step.say(Phrase.SENSITIVE_ON_READING)]))
        found = await self.quoter.find(step)
        if not state.decided and await self._is_about_a_link(step, answered=bool(found)):
            return go("read_link", question=step.question)
        if found:
            return end(await self.quoter.answer(step, found))
        if not state.decided and not _is_worth_pursuing(step):
            return end(replies.compose(step.asking(""), "chat", step.say(Phrase.REMARK)))
        return go("propose_search", question=step.question)

    async def propose_search(self, state: QuoteState, step: Step) -> Next:
        query = " ".join(step.question.split())
        action = await as_edited(Action(tool=SEARCH, text=query), state.decided, step)
        if not state.decided and not why_no_card(action, state.decided, step):
            is_member = step.turn.scope.members
            reason = step.say(Phrase.DOCUMENTS_FELL_SHORT if is_member else Phrase.DOCUMENTS_CLOSED)
            return go("approval", requests=[request_for(action, reason)])
        why = [step.say(Phrase.UNKNOWN)]
        if (spec := step.tools.get(SEARCH)) and not state.decided and len(query) > spec.max_length:
            why.append(step.say(Phrase.QUERY_TOO_LONG, limit=spec.max_length))
        tried = outcomes.searches_tried(state, step, with_queries=not state.started_over)
        return end(outcomes.unanswered(state, step, *why, tried=tried))

    async def read_link(self, state: QuoteState, step: Step) -> Next:
        [address, *_] = links.pasted(step.prose)
        if parts := await links.indexed(address, self.library, step.turn.scope):
            return _quote_page(parts, step)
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
            return end(await self.quoter.answer(step, [outcomes.response_evidence(outcome)]))
        if tool == LINK and result:
            return _quote_page(links.fetched(result), step)
        if tool != SEARCH:
            unread = step.say(Phrase.LINK_NOT_READ) * (tool == LINK)
            return end(replies.compose(step, "chat", unread, outcomes.refusal(outcome, step)))
        pages = self.web.allowed(result) if result else []
        vetting = vetted_by_words(pages, outcome.action.text, step.question)
        if found := self.web.ranked(pages, vetting):
            reply = await self.quoter.answer(step, found[:QUOTES])
            return end(reply, artifacts=Artifacts(results=found[::-1]))
        # The documents may have changed while the card was open.
        return go("search")

    async def _question(self, step: Step) -> str:
        thread = step.context.thread
        question = meant(step.prose, thread)
        if question != step.prose or not (step.memory.last_asked or thread.messages):
            return question
        return (await self.quoter.read(step)).question

    async def _is_about_a_link(self, step: Step, *, answered: bool) -> bool:
        """It only points at one, or the documents have not `answered` and it can be read."""
        if not (pasted := links.pasted(step.prose)):
            return False
        if only_points(_READING_WORDS.sub(" ", links.unlinked(step.prose))):
            return True
        return not answered and (
            LINK in step.tools
            or bool(await links.indexed(pasted[0], self.library, step.turn.scope))
        )


def _is_worth_pursuing(step: Step) -> bool:
    """Whether a message that found nothing should go on to trouble an approver or an expert."""
    if rules.is_doubt(step.prose):
        return False
    # A thread often opens with bare keywords, but goes on in sentences.
    opens_with_keywords = not step.memory.exchanges and len(keywords(step.prose)) > 1
    return opens_with_keywords or looks_like_a_question(step.prose)


def _quote_page(parts: list[Evidence], step: Step) -> Next:
    scores = match_scores(links.unlinked(step.question), parts)
    best = parts[scores.index(max(scores))]
    return end(replies.compose(step, "answer", replies.quote(step, best, 1), evidence=[best]))


def _start_over(state: QuoteState) -> Next | None:
    return None if state.started_over or state.pasted else go("route", started_over=True)


def build_quote(library: Library, closeness: Closeness, web: WebRules) -> Graph:
    nodes = Nodes(library, ConversationQuoter(library, closeness), web)
    graph: Builder = StateGraph(QuoteState, RunContext, output_schema=Ending)
    add = partial(add_step, graph, on_loss=_start_over)
    graph.add_edge(START, "route")
    add(
        nodes.route,
        {
            "search": "a question",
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
    add(nodes.report, {END: "a result", "search": "no page"})
    return graph.compile(name="quote")
