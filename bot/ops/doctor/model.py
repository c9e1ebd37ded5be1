"""Try each model as a turn would: a typed reply, a tool call, and that call's result."""

import asyncio
import secrets

import structlog
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.llm.client import Client, tokens_read
from infra.llm.failures import ModelFailure, NoToolCalls, PromptCut, server_message
from infra.llm.models import Model

log = structlog.get_logger()

# Instructions, memory and the reply come on top of the sources.
_OTHER_TOKENS = 2_000
_CONTEXT_SECONDS = 20


class Readiness(BaseModel):
    """Say that you are ready."""

    ready: bool


_TOOLS = [convert_to_openai_tool(Readiness)]
_CALL_IT = HumanMessage("Call the Readiness tool, then say what it returned.")


async def round_trips(settings: Settings) -> str:
    if not settings.has_model:
        return "Quote mode. Set OPENAI_API_KEY or OPENAI_BASE_URL for written answers."
    variables = dict.fromkeys(settings.models, "VOUCH_MODELS")
    variables |= {settings.fast_model or settings.model: "VOUCH_FAST_MODEL"}
    variables |= {settings.model: "VOUCH_MODEL"}

    async def failure_of(name: str) -> str | None:
        try:
            writes = variables[name] != "VOUCH_FAST_MODEL" or name in settings.models
            await _round_trip(Model(settings, name), calls_tools=writes)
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


async def warn_if_no_tool_calls(settings: Settings) -> None:
    """For the start. Such a model still writes, so its turns alone would not show the cause."""
    if not settings.openai_base_url:
        return
    try:
        await _call_a_tool(Model(settings, settings.model))
    except ModelFailure as failure:
        log.error("model_unusable", model=settings.model, problem=str(failure))


async def _round_trip(model: Model, *, calls_tools: bool) -> None:
    await model.decide(Readiness, [HumanMessage("Are you ready?")])
    if calls_tools:
        reply = await _call_a_tool(model)
        results = (ToolMessage("Noted.", tool_call_id=call["id"]) for call in reply.tool_calls)
        await model.converse([_CALL_IT, reply, *results], _TOOLS, vet=bool, show=lambda text: None)


async def _call_a_tool(model: Model) -> AIMessage:
    def has_a_call(reply: AIMessage) -> None:
        if not reply.tool_calls:
            raise NoToolCalls

    return await model.converse([_CALL_IT], _TOOLS, vet=has_a_call, show=lambda text: None)


async def _context_suffices(settings: Settings) -> bool:
    """Raise if the server silently cuts a long prompt, as Ollama does. False if it does not say."""
    # A token a word, after a start that no cache holds.
    words = " and" * (settings.context_tokens + _OTHER_TOKENS)
    prompt = HumanMessage(f"{secrets.token_hex(4)}{words}\nReply with one word.")
    try:
        async with asyncio.timeout(_CONTEXT_SECONDS):
            return bool(tokens_read(await Client(settings, settings.model).call([prompt])))
    except PromptCut:
        raise
    except Exception:
        return False
