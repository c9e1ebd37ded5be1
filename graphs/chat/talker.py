"""The chat steps that need judgement: with a model, and with fixed sentences."""

import json
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from graphs.chat import links, offers, prompts
from graphs.chat.calls import FIND_TOOLS, SEARCH_DOCUMENTS
from graphs.chat.state import Audit, Chat
from graphs.citations import Evidence, require_supplied
from graphs.material.evidence import match_scores, own_evidence
from graphs.steps.ask import Ask
from graphs.steps.markdown import paragraphs
from graphs.steps.phrases import Phrase
from graphs.word_rules.rules import small_talk
from infra import limits
from infra.approvals.results import LINK, SEARCH
from infra.approvals.types import ToolSpec
from infra.llm.failures import BadReply
from infra.llm.models import Models

ASK_A_PERSON = "ask_a_person"
PASSED = Audit(problem="", needs_documents=False, supported=True)


class Talker(Protocol):
    async def reply(self, ask: Ask, state: Chat) -> AIMessage: ...

    async def audit(self, ask: Ask, state: Chat) -> Audit: ...


@dataclass(frozen=True)
class ModelTalker:
    models: Models

    async def reply(self, ask: Ask, state: Chat) -> AIMessage:
        specs = offers.offered(ask, state.wanted)
        own = _own_functions(ask, specs)

        def vet(reply: AIMessage) -> None:
            require_supplied(reply.text, state.citable)
            for call in reply.tool_calls:
                _vet_call(call, ask, own)

        cited = json.dumps(state.cited_reply, ensure_ascii=False)
        task = paragraphs(prompts.CHAT, state.cited_reply and prompts.RESTATE.format(cited=cited))
        messages = [ask.instructions(task), *_history(ask), *state.messages]
        if thread := _thread(ask):
            messages.insert(1, HumanMessage(json.dumps({"thread": thread}, ensure_ascii=False)))
        tools = [*map(offers.as_function, specs), *own.values()]
        writer = self.models.writer(ask.context.model)
        return await writer.converse(messages, tools, vet=vet, show=ask.draft)

    async def audit(self, ask: Ask, state: Chat) -> Audit:
        prompt = ask.prompt(
            prompts.AUDIT,
            results=[each.text for each in state.messages if isinstance(each, ToolMessage)],
            thread=_thread(ask),
            cited_reply=state.cited_reply,
            reply=state.replies[-1].text,
        )
        return await self.models.fast.decide(Audit, prompt)


class FixedTalker:
    """Small talk and links come here, and a turn whose model was switched off during its card."""

    async def reply(self, ask: Ask, state: Chat) -> AIMessage:
        pasted = links.pasted(ask.prose)
        if pasted and not state.messages:
            call = ToolCall(name=LINK, args={"address": pasted[0]}, id=LINK)
            return AIMessage("", tool_calls=[call])
        shown = _best(state.evidence, links.unlinked(ask.question)) if pasted else state.evidence
        quotes = (ask.quote(item, state.evidence.index(item) + 1) for item in shown)
        nothing = Phrase.LINK_NOT_READ if pasted else small_talk(ask.turn.text) or Phrase.UNKNOWN
        return AIMessage(paragraphs(*quotes) or ask.say(nothing))

    async def audit(self, ask: Ask, state: Chat) -> Audit:
        return PASSED


def _history(ask: Ask) -> list[BaseMessage]:
    messages: list[BaseMessage] = []
    for exchange in ask.memory.exchanges:
        messages.append(HumanMessage(f"{exchange.author}: {exchange.message}"))
        if exchange.reply:
            messages.append(AIMessage(exchange.reply))
    return [*messages, HumanMessage(f"{ask.turn.author}: {ask.turn.text}")]


def _thread(ask: Ask) -> list[dict[str, Any]]:
    """What "this" means in "open a ticket for this". It is read afresh, and never checkpointed."""
    if all(spec.name == SEARCH for spec in offers.chat_tools(ask)):
        return []
    parts = own_evidence(ask.context.material, ask.question, limits.CONTEXT_TOKENS // 2)
    return [part.model_dump(include={"kind", "title", "place", "text"}) for part in parts]


def _best(evidence: list[Evidence], question: str) -> list[Evidence]:
    scores = match_scores(question, evidence)
    return [evidence[scores.index(max(scores))]] if evidence else []


def _own_functions(ask: Ask, specs: list[ToolSpec]) -> dict[str, dict[str, Any]]:
    """The functions that the graph answers itself, each only where it is of use."""
    described: list[tuple[str, ...]] = []
    has_link = bool(links.pasted_in_thread(ask))
    others = offers.other_names(ask, specs)
    can_quote = others or any(spec.typed or spec.multiline for spec in specs)
    if ask.turn.scope.members and (can_quote or has_link):
        described.append((SEARCH_DOCUMENTS, prompts.SEARCH_DOCUMENTS, "query"))
    if others:
        described.append((FIND_TOOLS, prompts.FIND_TOOLS.format(names=others), "words"))
    if has_link:
        described.append((LINK, prompts.LINK, "address"))
    described.append((ASK_A_PERSON, prompts.ASK_A_PERSON))
    return {each[0]: offers.function(*each) for each in described}


def _vet_call(call: ToolCall, ask: Ask, own: dict[str, dict[str, Any]]) -> None:
    """Typed arguments are checked later, and what is wrong goes back as the call's result."""
    name, spec = call["name"], ask.tools.get(call["name"])
    if name in own:
        strings = own[name]["function"]["parameters"]["required"]
    elif spec and spec.for_chat:
        strings = [] if spec.typed else [spec.argument]
    else:
        raise BadReply("It called a tool that does not exist.")
    for argument in strings:
        if not isinstance(call["args"].get(argument), str):
            raise BadReply(f"{name} takes one string, `{argument}`.")
    if name == LINK and call["args"]["address"] not in links.pasted_in_thread(ask):
        raise BadReply("Only an address that a member pasted can be read, to the letter.")
