"""The chat graph. Tool calls are taken one at a time, so only one card is ever open."""

from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import HumanMessage, ToolCall, ToolMessage
from langgraph.graph import END, START, StateGraph

from graphs.approval import (
    approval,
    closed_tools,
    refusal,
    request_for,
    why_no_card,
    why_no_result,
)
from graphs.chat.calls import RESULT_LENGTH, Calls
from graphs.chat.state import Chat
from graphs.chat.talker import ASK_A_PERSON, Talker
from graphs.citations import cited_in
from graphs.steps.ask import Ask
from graphs.steps.edits import as_edited
from graphs.steps.library import Library
from graphs.steps.markdown import fenced, literal
from graphs.steps.phrases import Phrase
from graphs.steps.web import Verifier
from graphs.turn import Reply, ReplyKind, RunContext
from graphs.work import Builder, Ending, Graph, Next, add_step, end, go
from infra import limits
from infra.approvals.results import ONLY_READ
from infra.approvals.types import Action
from infra.conversations.files import File
from infra.errors import VouchError
from infra.knowledge.search.access import MEMBERS
from infra.knowledge.types import Findings, Scope
from infra.text import shorten, storable

# One reply for each card and each check, and one to spare for a call that was refused.
MOST_REPLIES = limits.CARDS_PER_TURN + limits.TRIES_PER_TURN + 1
MOST_LOOKUPS = 6


@dataclass(frozen=True)
class Steps:
    talker: Talker
    verifier: Verifier
    library: Library | None = None

    async def converse(self, state: Chat, ask: Ask) -> Next:
        free = state.lookups + sum(card.outcome.without_card for card in state.cards)
        if len(state.replies) >= MOST_REPLIES + free:
            return end(_gave_up(state, ask))
        ask.progress("writing")
        reply = await self.talker.reply(ask, state)
        if any(call["name"] == ASK_A_PERSON for call in reply.tool_calls):
            return end(_with_what_ran(ask.for_a_person(), state, ask))
        return go(
            "propose_call" if reply.tool_calls else "check",
            messages=[*state.messages, reply],
            closed=closed_tools(state.cards),
        )

    async def propose_call(self, state: Chat, ask: Ask) -> Next:
        for call in state.open_calls:
            if state.lookups < MOST_LOOKUPS and (
                found := await self._calls.look_up(call, state, ask)
            ):
                state = replace(found.added_to(state, call), lookups=state.lookups + 1)
                continue
            action = await as_edited(_action(call, ask), state.cards, ask)
            if action.tool in state.closed:
                problem: str | None = "That tool was turned down in this turn. Answer without it."
            else:
                problem = why_no_card(action, state.cards, ask)
            if not problem:
                reason = ask.say(Phrase.NEEDED_TO_ANSWER, question=ask.question or ask.turn.text)
                request = request_for(action, reason)
                # A server is offered only to members, so what it returns is only for them.
                seen = [MEMBERS] if ask.tools[action.tool].server else []
                return go("approval", request=request, documents=seen, **_answered(state))
            refused = ToolMessage(problem, tool_call_id=call["id"], status="error")
            state = replace(state, messages=[*state.messages, refused])
        return go("converse", **_answered(state))

    async def record_result(self, state: Chat, ask: Ask) -> Next:
        outcome = state.cards[-1].outcome
        if sentence := why_no_result(outcome, ask):
            return end(ask.reply("failure", sentence, *_what_ran(state, ask), files=_files(state)))
        answer = await self._calls.report(outcome, state, ask)
        return go("propose_call", **_answered(answer.added_to(state, state.open_calls[0])))

    async def check(self, state: Chat, ask: Ask) -> Next:
        text = state.replies[-1].text
        # Documents may have been read only to fill in a call, and then need not be cited.
        if any(item.kind != "document" for item in state.evidence) and not cited_in(text):
            return _write_again(state, ask, "It cited none of the sources.")
        ask.progress("checking")
        audit = await self.talker.audit(ask, state)
        if audit.needs_documents and not state.cards:
            return go(END)
        if audit.needs_documents or not audit.supported:
            return _write_again(state, ask, audit.problem)
        is_cited = bool(cited_in(text))
        if audit.restates_cited_reply and state.citable and not is_cited:
            return _write_again(state, ask, "It dropped the earlier reply's numbers, such as [1].")
        kind: ReplyKind = "answer" if is_cited else "chat"
        label = (
            ask.say(Phrase.GENERAL_KNOWLEDGE) if audit.general_knowledge and not is_cited else ""
        )
        unread = (ask.say(Phrase.PART_READ, title=literal(title)) for title in state.cut)
        notes = [label, *dict.fromkeys(unread), *_refusals(state, ask)]
        return end(ask.reply(kind, text, *notes, evidence=state.citable, files=_files(state)))

    @property
    def _calls(self) -> Calls:
        return Calls(self.library or Library(_NoDocuments()), self.verifier)


class _NoDocuments:
    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        return Findings(passages=[], answerable=False)


def _action(call: ToolCall, ask: Ask) -> Action:
    spec = ask.tools.get(call["name"])
    return Action(tool=call["name"], text=spec.text_of(call["args"]) if spec else "")


def _answered(state: Chat) -> dict[str, Any]:
    """The fields that answering a call can change."""
    names = ("messages", "evidence", "lookups", "wanted", "cut")
    return {name: getattr(state, name) for name in names}


def _write_again(state: Chat, ask: Ask, problem: str) -> Next:
    if state.failed_checks + 1 >= limits.TRIES_PER_TURN:
        return end(_gave_up(state, ask))
    objection = HumanMessage(f"Your reply failed its check and was not sent. {problem} Try again.")
    return go(
        "converse", messages=[*state.messages, objection], failed_checks=state.failed_checks + 1
    )


def _gave_up(state: Chat, ask: Ask) -> Reply:
    return ask.reply(
        "handoff" if ask.context.has_experts else "unknown",
        ask.say(Phrase.UNVERIFIED),
        *_refusals(state, ask),
        *_what_ran(state, ask),
        files=_files(state),
    )


def _with_what_ran(reply: Reply, state: Chat, ask: Ask) -> Reply:
    parts = reply.text, *_what_ran(state, ask)
    return ask.reply(reply.kind, *parts, files=_files(state), tried=reply.tried)


def _failed(state: Chat, ask: Ask, problem: VouchError) -> Reply:
    return ask.failure(problem, *_what_ran(state, ask), files=_files(state))


def _refusals(state: Chat, ask: Ask) -> list[str]:
    return list(dict.fromkeys(refusal(card.outcome, ask) for card in state.cards))


def _what_ran(state: Chat, ask: Ask) -> list[str]:
    """A search changes nothing, but any other tool may have, and a failure must not hide that."""
    return [
        part
        for card in state.cards
        if (result := card.outcome.result)
        and card.outcome.run == "finished"
        and card.outcome.action.tool not in ONLY_READ
        for part in (
            ask.say(Phrase.ALREADY_RAN),
            fenced(_call_in_brief(card.outcome.action, ask)),
            fenced(shorten(storable(result.text), RESULT_LENGTH)),
        )
    ]


def _call_in_brief(action: Action, ask: Ask) -> str:
    spec = ask.tools.get(action.tool)
    return f"{spec.name}\n{spec.summary(action.text)}" if spec and spec.typed else action.text


def _files(state: Chat) -> list[File]:
    results = (card.outcome.result for card in state.cards)
    return [file for result in results if result for file in result.files]


def build_chat(talker: Talker, verifier: Verifier, library: Library | None = None) -> Graph:
    steps = Steps(talker, verifier, library)
    graph: Builder = StateGraph(Chat, RunContext, output_schema=Ending)
    graph.add_edge(START, "converse")
    add_step(graph, steps.converse, "propose_call", "check", END, on_failure=_failed)
    add_step(graph, steps.propose_call, "approval", "converse", END, on_failure=_failed)
    graph.add_node(approval)
    graph.add_edge("approval", "record_result")
    add_step(graph, steps.record_result, "propose_call", END, on_failure=_failed)
    add_step(graph, steps.check, "converse", END, on_failure=_failed)
    return graph.compile(name="chat")
