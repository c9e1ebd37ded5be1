"""The chat graph. Tool calls are taken one at a time, so only one card is ever open."""

import json
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.graph import END, START, StateGraph

from graphs.approval import (
    approval,
    closed_tools,
    refusal,
    request_for,
    response_evidence,
    why_no_card,
    why_no_result,
)
from graphs.chat.state import Chat
from graphs.chat.talker import ASK_A_PERSON, Talker
from graphs.citations import Evidence, cited_in, numbered
from graphs.steps.ask import Ask
from graphs.steps.edits import as_edited
from graphs.steps.markdown import fenced
from graphs.steps.phrases import Phrase
from graphs.steps.web import Verifier
from graphs.turn import Reply, ReplyKind, RunContext
from graphs.work import Builder, Ending, Graph, Next, add_step, end, go
from infra import limits
from infra.approvals.results import SEARCH
from infra.approvals.types import Action
from infra.conversations.files import File
from infra.errors import VouchError
from infra.text import shorten, storable

# One reply for each card and each check, and one to spare for a call that was refused.
MOST_REPLIES = limits.CARDS_PER_TURN + limits.TRIES_PER_TURN + 1
RESULT_LENGTH = 8_000


@dataclass(frozen=True)
class Steps:
    talker: Talker
    verifier: Verifier

    async def converse(self, state: Chat, ask: Ask) -> Next:
        if len(state.replies) >= MOST_REPLIES:
            return end(_gave_up(state, ask))
        ask.progress("writing")
        reply = await self.talker.reply(ask, state)
        if any(call["name"] == ASK_A_PERSON for call in reply.tool_calls):
            return end(ask.for_a_person())
        return go(
            "propose_call" if reply.tool_calls else "check",
            messages=[*state.messages, reply],
            closed=closed_tools(state.cards),
        )

    async def propose_call(self, state: Chat, ask: Ask) -> Next:
        messages = list(state.messages)
        for call in state.open_calls:
            spec = ask.tools.get(call["name"])
            text = call["args"].get(spec.argument, "") if spec else ""
            one_line = spec and not spec.multiline
            action = Action(tool=call["name"], text=" ".join(text.split()) if one_line else text)
            action = await as_edited(action, state.cards, ask)
            if action.tool in state.closed:
                problem: str | None = "That tool was turned down in this turn. Answer without it."
            else:
                problem = why_no_card(action, state.cards, ask)
            if not problem:
                reason = ask.say(Phrase.NEEDED_TO_ANSWER, question=ask.question or ask.turn.text)
                return go("approval", request=request_for(action, reason), messages=messages)
            messages.append(ToolMessage(problem, tool_call_id=call["id"], status="error"))
        return go("converse", messages=messages)

    async def record_result(self, state: Chat, ask: Ask) -> Next:
        outcome = state.cards[-1].outcome
        if sentence := why_no_result(outcome, ask):
            return end(ask.reply("failure", sentence, *_what_ran(state, ask), files=_files(state)))
        report: dict[str, Any] = {"decision": outcome.decision, "by": outcome.decided_by}
        found: list[Evidence] = []
        if outcome.decision == "edit":
            report["edited_to"] = outcome.action.text
        if outcome.decision == "respond":
            found = [response_evidence(outcome)]
        elif not outcome.result:
            report["reason"] = outcome.note
        elif outcome.action.tool == SEARCH:
            ask.progress("searching")
            found = (await self.verifier.verify(ask, outcome)).pages
        else:
            report["result"] = shorten(storable(outcome.result.text), RESULT_LENGTH)
        evidence = [*state.evidence, *found]
        report["sources"] = numbered(evidence)[len(state.evidence) :]
        result = ToolMessage(
            json.dumps(report, ensure_ascii=False), tool_call_id=state.open_calls[0]["id"]
        )
        return go("propose_call", messages=[*state.messages, result], evidence=evidence)

    async def check(self, state: Chat, ask: Ask) -> Next:
        text = state.replies[-1].text
        if state.evidence and not cited_in(text):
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
        notes = [label, *_refusals(state, ask)]
        return end(ask.reply(kind, text, *notes, evidence=state.citable, files=_files(state)))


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
        and card.outcome.action.tool != SEARCH
        for part in (
            ask.say(Phrase.ALREADY_RAN),
            fenced(card.outcome.action.text),
            fenced(shorten(storable(result.text), RESULT_LENGTH)),
        )
    ]


def _files(state: Chat) -> list[File]:
    results = (card.outcome.result for card in state.cards)
    return [file for result in results if result for file in result.files]


def build_chat(talker: Talker, verifier: Verifier) -> Graph:
    steps = Steps(talker, verifier)
    graph: Builder = StateGraph(Chat, RunContext, output_schema=Ending)
    graph.add_edge(START, "converse")
    add_step(graph, steps.converse, "propose_call", "check", END, on_failure=_failed)
    add_step(graph, steps.propose_call, "approval", "converse")
    graph.add_node(approval)
    graph.add_edge("approval", "record_result")
    add_step(graph, steps.record_result, "propose_call", END, on_failure=_failed)
    add_step(graph, steps.check, "converse", END, on_failure=_failed)
    return graph.compile(name="chat")
