"""The chat steps that need judgement: with a model, and with fixed sentences."""

import json
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from graphs.chat import prompts
from graphs.chat.state import Audit, Chat
from graphs.citations import require_supplied
from graphs.steps.ask import Ask
from graphs.steps.markdown import paragraphs
from graphs.steps.phrases import Phrase
from graphs.word_rules.rules import small_talk
from infra.approvals.types import ToolSpec
from infra.llm.models import BadReply, Models

ASK_A_PERSON = "ask_a_person"
PASSED = Audit(problem="", needs_documents=False, supported=True)


class Talker(Protocol):
    async def reply(self, ask: Ask, state: Chat) -> AIMessage: ...

    async def audit(self, ask: Ask, state: Chat) -> Audit: ...


@dataclass(frozen=True)
class ModelTalker:
    models: Models

    async def reply(self, ask: Ask, state: Chat) -> AIMessage:
        specs = {name: spec for name, spec in ask.tools.items() if spec.for_chat}

        def vet(reply: AIMessage) -> None:
            require_supplied(reply.text, state.citable)
            for call in reply.tool_calls:
                if call["name"] == ASK_A_PERSON:
                    continue
                if not (spec := specs.get(call["name"])):
                    raise BadReply("It called a tool that does not exist.")
                if not isinstance(call["args"].get(spec.argument), str):
                    raise BadReply(f"{spec.name} takes one string, `{spec.argument}`.")

        cited = json.dumps(state.cited_reply, ensure_ascii=False)
        task = paragraphs(prompts.CHAT, state.cited_reply and prompts.RESTATE.format(cited=cited))
        messages = [ask.instructions(task), *_history(ask), *state.messages]
        tools = [*map(_offer, specs.values()), _PERSON]
        writer = self.models.writer(ask.context.model)
        return await writer.converse(messages, tools, vet=vet, show=ask.draft)

    async def audit(self, ask: Ask, state: Chat) -> Audit:
        prompt = ask.prompt(
            prompts.AUDIT,
            results=[each.text for each in state.messages if isinstance(each, ToolMessage)],
            cited_reply=state.cited_reply,
            reply=state.replies[-1].text,
        )
        return await self.models.fast.decide(Audit, prompt)


class FixedTalker:
    """Only small talk comes here, unless the model was switched off while its card was open."""

    async def reply(self, ask: Ask, state: Chat) -> AIMessage:
        quotes = (ask.quote(item, number) for number, item in enumerate(state.evidence, 1))
        return AIMessage(
            paragraphs(*quotes) or ask.say(small_talk(ask.turn.text) or Phrase.UNKNOWN)
        )

    async def audit(self, ask: Ask, state: Chat) -> Audit:
        return PASSED


def _history(ask: Ask) -> list[BaseMessage]:
    messages: list[BaseMessage] = []
    for exchange in ask.memory.exchanges:
        messages.append(HumanMessage(f"{exchange.author}: {exchange.message}"))
        if exchange.reply:
            messages.append(AIMessage(exchange.reply))
    return [*messages, HumanMessage(f"{ask.turn.author}: {ask.turn.text}")]


def _offer(spec: ToolSpec) -> dict[str, Any]:
    return _function(spec.name, spec.description, {spec.argument: {"type": "string"}})


def _function(name: str, description: str, arguments: dict[str, Any]) -> dict[str, Any]:
    parameters = {
        "type": "object",
        "properties": arguments,
        "required": list(arguments),
        "additionalProperties": False,
    }
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


_PERSON = _function(
    ASK_A_PERSON, "Hand the conversation to a human expert. This ends your turn.", {}
)
