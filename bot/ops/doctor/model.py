"""Try each model as a turn would: a typed reply, a tool call, and that call's result."""

import asyncio
import secrets
from contextlib import suppress

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.llm.client import Client
from infra.llm.failures import ModelFailure, server_message
from infra.llm.models import Model

# Instructions, memory and the reply come on top of the sources.
_OTHER_TOKENS = 2_000
_CONTEXT_SECONDS = 20


class Readiness(BaseModel):
    """Say that you are ready."""

    ready: bool


async def round_trips(settings: Settings) -> str:
    if not settings.has_model:
        return "Quote mode. Set OPENAI_API_KEY or OPENAI_BASE_URL for written answers."
    variables = dict.fromkeys(settings.models, "VOUCH_MODELS")
    variables |= {settings.fast_model or settings.model: "VOUCH_FAST_MODEL"}
    variables |= {settings.model: "VOUCH_MODEL"}

    async def failure_of(name: str) -> str | None:
        try:
            await _round_trip(Model(settings, name))
        except ModelFailure as failure:
            said = server_message(failure)
            return f"{variables[name]}={name}: {failure}" + (f"\nIt said: {said}" if said else "")
        return None

    if failures := list(filter(None, await asyncio.gather(*map(failure_of, variables)))):
        advice = (
            "The server at OPENAI_BASE_URL, or else OpenAI, must accept OPENAI_API_KEY and offer "
            "the model with JSON output, tools and streaming."
        )
        raise VouchError("\n".join([*failures, advice]))
    found = f"Structured output and a tool's round trip work with {', '.join(variables)}."
    if settings.openai_base_url and not await _context_suffices(settings):
        return f"{found} Its context size could not be measured."
    return found


async def _round_trip(model: Model) -> None:
    await model.decide(Readiness, [HumanMessage("Are you ready?")])
    tools = [convert_to_openai_tool(Readiness)]
    talk: list[BaseMessage] = [HumanMessage("Call the Readiness tool, then say what it returned.")]
    reply = await model.converse(talk, tools, vet=bool, show=lambda text: None)
    if not reply.tool_calls:
        # A model may choose not to call it, and its server must take a result all the same.
        call = {"name": "Readiness", "args": {"ready": True}, "id": "call"}
        reply = AIMessage("", tool_calls=[call], additional_kwargs=reply.additional_kwargs)
    talk += [reply, *(ToolMessage("Noted.", tool_call_id=call["id"]) for call in reply.tool_calls)]
    await model.converse(talk, tools, vet=bool, show=lambda text: None)


async def _context_suffices(settings: Settings) -> bool:
    """Raise if the server silently cuts a long prompt, as Ollama does. False if it does not say."""
    wanted = settings.context_tokens + _OTHER_TOKENS
    # A token a word, after a start that no cache holds.
    prompt = f"{secrets.token_hex(4)}{' and' * wanted}\nReply with one word."
    read = 0
    with suppress(Exception):
        async with asyncio.timeout(_CONTEXT_SECONDS):
            reply = await Client(settings, settings.model).call([HumanMessage(prompt)])
        read = reply.usage_metadata["input_tokens"] if reply.usage_metadata else 0
    if 0 < read < wanted * 0.9:
        raise VouchError(
            f"VOUCH_MODEL={settings.model} read {read:,} tokens of a prompt of {wanted:,}, and "
            "dropped the rest. Give it a larger context (with Ollama, OLLAMA_CONTEXT_LENGTH), or "
            "lower VOUCH_CONTEXT_TOKENS."
        )
    return bool(read)
