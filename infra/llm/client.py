"""One call to one model, in the dialect that its server has turned out to speak."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import openai
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import add_ai_message_chunks
from pydantic import BaseModel, SecretStr

from infra.config.settings import Settings
from infra.llm.dialect import Dialect
from infra.llm.failures import BadReply, NoToolCalls, PromptCut
from infra.llm.tool_calls import NoteKeepingChat, Offer

OPENAI_URL = "https://api.openai.com/v1"

# No tokeniser makes fewer tokens than there are of these.
_PIECE = re.compile(r"[가-힣]{1,3}|[^\W\d_]+|\d{1,3}|[^\w\s]{2,}")
_CONTEXT_SIZES = {2**power for power in range(11, 21)}
# How Ollama, vLLM and llama.cpp refuse tools as such.
_NO_TOOLS = re.compile(r"not support tools|enable-auto-tool-choice|tools param requires")

Slots = AbstractAsyncContextManager[object]
OnText = Callable[[Sequence[str]], None]


class Client:
    def __init__(self, settings: Settings, name: str, slots: Slots | None = None) -> None:
        self._seconds = settings.model_timeout
        self._slots = slots or nullcontext()
        self._chat = NoteKeepingChat(
            model=name,
            base_url=settings.openai_base_url or OPENAI_URL,
            # The client insists on a key, and given none it would take the environment's.
            api_key=settings.openai_api_key or SecretStr("unset"),
            timeout=settings.model_timeout,
            # The whole call is timed here, and retried by the caller.
            stream_chunk_timeout=None,
            max_retries=0,
            use_responses_api=False,
            stream_usage=True,
            require_finish_signal=True,
        )
        self._headers: dict[str, Any] = (
            {} if settings.openai_api_key else {"extra_headers": {"Authorization": openai.omit}}
        )
        is_openai = settings.openai_base_url in (None, OPENAI_URL)
        self._dialect = Dialect(
            responses_api=is_openai and name.startswith("gpt-6"), schema_in_prompt=not is_openai
        )
        self.sees_pictures = (self._chat.profile or {}).get("image_inputs") if is_openai else None
        """None where only trying would tell."""

    async def call(
        self,
        messages: Sequence[BaseMessage],
        *,
        schema: type[BaseModel] | None = None,
        tools: Sequence[Offer] = (),
        on_text: OnText | None = None,
    ) -> AIMessage:
        """With `on_text` the reply is streamed, and it gets the pieces so far."""
        # The wait for a slot is not the model's time.
        async with self._slots, asyncio.timeout(self._seconds):
            reply = await self._ask(self._dialect, messages, schema, tools, on_text)
            read = tokens_read(reply)
            # Only that count shows that a server has cut a prompt to its context.
            if 0 < read < sum(len(_PIECE.findall(message.text)) for message in messages):
                raise PromptCut(read)
            if read in _CONTEXT_SIZES:
                # That may be chance. A longer prompt counts the same only if it is cut.
                first = messages[0].model_copy(update={"content": f"{messages[0].text}\n1 2 3"})
                longer = await self._ask(self._dialect, [first, *messages[1:]], schema, tools, None)
                if tokens_read(longer) == read:
                    raise PromptCut(read)
        ending = reply.response_metadata.get("finish_reason")
        if ending in ("length", "content_filter") or _is_incomplete(reply):
            raise BadReply("It was cut off. Write less.")
        return reply

    async def _ask(
        self,
        dialect: Dialect,
        messages: Sequence[BaseMessage],
        schema: type[BaseModel] | None,
        tools: Sequence[Offer],
        on_text: OnText | None,
    ) -> AIMessage:
        prompt, options = dialect.prompt(messages, schema), dialect.options(schema, tools)
        try:
            return await self._send(dialect, prompt, options | self._headers, on_text)
        except openai.APIStatusError as refusal:
            if _NO_TOOLS.search(str(refusal.body)):
                raise NoToolCalls from refusal
            if not (other := dialect.after(refusal)):
                raise
            known = self._dialect
            reply = await self._ask(other, messages, schema, tools, on_text)
            if self._dialect is known:
                self._dialect = other
            return reply

    async def _send(
        self,
        dialect: Dialect,
        messages: Sequence[BaseMessage],
        options: dict[str, Any],
        on_text: OnText | None,
    ) -> AIMessage:
        chat = self._chat
        if dialect.responses_api:
            # By default that API keeps every conversation on OpenAI's side.
            chat = chat.model_copy(update={"use_responses_api": True, "store": False})
        elif not dialect.asks_for_usage:
            chat = chat.model_copy(update={"stream_usage": False})
        if not on_text:
            return await chat.ainvoke(messages, **options)
        chunks, pieces = [], []
        async for chunk in chat.astream(messages, **options):
            chunks.append(chunk)
            if text := chunk.text:
                pieces.append(text)
                on_text(pieces)
        return add_ai_message_chunks(*chunks)


def tokens_read(reply: AIMessage) -> int:
    """0 if the server does not say."""
    return reply.usage_metadata["input_tokens"] if reply.usage_metadata else 0


def _is_incomplete(reply: AIMessage) -> bool:
    return reply.response_metadata.get("status") == "incomplete"
