"""Tool calls as every server takes them back: plain names and ids, and with its own notes."""

import hashlib
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.messages.ai import subtract_usage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_openai import ChatOpenAI

from infra.llm.failures import BadReply
from infra.text import storable, storable_json

Offer = Mapping[str, Any]

# Gemini signs its calls, and DeepSeek reasons before them. Each wants that back with the results.
_SIGNATURES, _REASONING = "extra_content", "reasoning_content"
# Google's word for a call that it did not sign, such as another model's.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def offered(tools: Sequence[Offer]) -> list[Offer]:
    return [
        {**tool, "function": {**tool["function"], "name": _plain_name(tool["function"]["name"])}}
        for tool in tools
    ]


def replayed(message: BaseMessage) -> BaseMessage:
    if isinstance(message, ToolMessage):
        return message.model_copy(update={"tool_call_id": _plain_id(message.tool_call_id)})
    if isinstance(message, AIMessage) and message.tool_calls:
        calls = [
            {**call, "name": _plain_name(call["name"]), "id": _plain_id(call["id"] or "")}
            for call in message.tool_calls
        ]
        return message.model_copy(update={"tool_calls": calls})
    return message


def received(raw: AIMessage, tools: Sequence[Offer], position: int) -> AIMessage:
    """The reply as a graph keeps it. `position` is its place in the conversation."""
    if raw.invalid_tool_calls:
        raise BadReply("A tool call's arguments were not JSON.")
    names = {_plain_name(name): name for name in (tool["function"]["name"] for tool in tools)}
    # Some servers leave ids out or repeat them, and results are matched by id.
    calls = [
        {**call, "name": names.get(call["name"], call["name"]), "id": f"call_{position}_{index}"}
        for index, call in enumerate(raw.tool_calls)
    ]
    notes = {
        key: note
        for key, note in raw.additional_kwargs.items()
        if calls and key in (_SIGNATURES, _REASONING)
    }
    return AIMessage(
        storable(raw.text).strip(),
        tool_calls=storable_json(calls),
        additional_kwargs=storable_json(notes),
    )


def _plain_name(name: str) -> str:
    """OpenAI takes 64 letters, digits, hyphens and underscores, so not `server.tool`."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if plain[:64] == name else f"{plain[:54]}_{_plain_id(name)}"


def _plain_id(text: str) -> str:
    """Mistral takes exactly nine letters and digits."""
    return hashlib.sha256(text.encode()).hexdigest()[:9]


def _notes_in(message: Mapping[str, Any]) -> dict[str, Any]:
    calls = message.get("tool_calls") or []
    signatures = [call[_SIGNATURES] for call in calls if call.get(_SIGNATURES)]
    notes = {_REASONING: message.get(_REASONING), _SIGNATURES: signatures}
    return {key: note for key, note in notes.items() if note}


class NoteKeepingChat(ChatOpenAI):
    """Carries the notes that come with tool calls, which LangChain drops both ways."""

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        # LangChain adds up the chunks' usage, and Gemini gives each chunk the total so far.
        counted = None
        async for chunk in super()._astream(*args, **kwargs):
            if isinstance(chunk.message, AIMessage) and (total := chunk.message.usage_metadata):
                chunk.message.usage_metadata, counted = subtract_usage(total, counted), total
            yield chunk

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], *args: Any, **kwargs: Any
    ) -> ChatGenerationChunk | None:
        generation = super()._convert_chunk_to_generation_chunk(chunk, *args, **kwargs)
        if generation and chunk.get("choices"):
            generation.message.additional_kwargs |= _notes_in(chunk["choices"][0]["delta"])
        return generation

    def _create_chat_result(self, response: Any, *args: Any, **kwargs: Any) -> ChatResult:
        result = super()._create_chat_result(response, *args, **kwargs)
        whole = response if isinstance(response, dict) else response.model_dump(include={"choices"})
        for generation, choice in zip(result.generations, whole["choices"], strict=True):
            generation.message.additional_kwargs |= _notes_in(choice["message"])
        return result

    def _get_request_payload(self, input_: LanguageModelInput, **kwargs: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **kwargs)
        messages = self._convert_input(input_).to_messages()
        unsigned = [_UNSIGNED] if "gemini" in self.model_name.lower() else []
        for message, sent in zip(messages, payload.get("messages", []), strict=False):
            notes = message.additional_kwargs
            if _REASONING in notes:
                sent[_REASONING] = notes[_REASONING]
            # Of several calls, only the first is signed.
            signatures = notes.get(_SIGNATURES, unsigned)
            for call, signature in zip(sent.get("tool_calls", []), signatures, strict=False):
                call[_SIGNATURES] = signature
        return payload
