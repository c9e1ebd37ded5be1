"""Chat models behind an OpenAI-compatible API: typed replies, bounded retries, plain failures."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import openai
import structlog
from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.utils.function_calling import convert_to_openai_function
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import from_json

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.text import storable, storable_json

log = structlog.get_logger()

T = TypeVar("T")
Schema = TypeVar("Schema", bound=BaseModel)

OPENAI_URL = "https://api.openai.com/v1"
TRIES = 3
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 10.0
# Showing text means joining and parsing all of it, so doing that for each token is quadratic.
SHOW_EVERY_SECONDS = 0.1


class ModelFailure(VouchError):
    """The model gave nothing usable, and retrying is over."""


class BadReply(Exception):
    """A reply that cannot be used. The model is told this message, and tries again."""


class Model:
    def __init__(self, settings: Settings, name: str) -> None:
        self.name = name
        self._seconds = settings.model_timeout
        self._chat = ChatOpenAI(
            model=name,
            base_url=settings.openai_base_url or OPENAI_URL,
            # The client insists on a key, and given none it would take the environment's.
            api_key=settings.openai_api_key or SecretStr("unset"),
            timeout=settings.model_timeout,
            # This class times the whole call, and does its own retrying.
            stream_chunk_timeout=None,
            max_retries=0,
            use_responses_api=False,
            stream_usage=True,
            require_finish_signal=True,
        )
        self._options: dict[str, Any] = (
            {} if settings.openai_api_key else {"extra_headers": {"Authorization": openai.omit}}
        )
        self._tool_options: dict[str, Any] = {}

    async def decide(
        self,
        schema: type[Schema],
        messages: Sequence[BaseMessage],
        *,
        vet: Callable[[Schema], object] | None = None,
        show: Callable[[dict[str, Any]], None] | None = None,
    ) -> Schema:
        """Fill in a schema. `vet` may raise BadReply; `show` gets the fields as they stream in."""

        def show_fields(text: str) -> None:
            if show and (fields := _fields_so_far(text)):
                show(fields)

        async def once(messages: Sequence[BaseMessage]) -> Schema:
            # As a named argument, the format would select the SDK's own parser, which rebuilds
            # the whole reply for each token.
            body = {"response_format": _response_format(schema)}
            reply = await self._call(messages, show_fields if show else None, extra_body=body)
            try:
                decision = schema.model_validate(storable_json(from_json(storable(reply.text))))
            except (ValidationError, ValueError) as error:
                raise BadReply("It was not JSON in the shape that was asked for.") from error
            if vet:
                vet(decision)
            return decision

        return await self._persist(once, messages)

    async def converse(
        self,
        messages: Sequence[BaseMessage],
        tools: Sequence[Mapping[str, Any]],
        *,
        vet: Callable[[AIMessage], object],
        show: Callable[[str], None],
    ) -> AIMessage:
        """Get text, tool calls or both. `show` gets all of the text so far."""

        async def once(messages: Sequence[BaseMessage]) -> AIMessage:
            raw = await self._call_with_tools(messages, show, tools)
            if raw.invalid_tool_calls:
                raise BadReply("A tool call's arguments were not JSON.")
            # Some servers leave ids out or repeat them, and results are matched by id.
            calls = [
                {**storable_json(call), "id": f"call_{len(messages)}_{index}"}
                for index, call in enumerate(raw.tool_calls)
            ]
            reply = AIMessage(storable(raw.text).strip(), tool_calls=calls)
            if not reply.text and not calls:
                raise BadReply("It was empty.")
            vet(reply)
            return reply

        return await self._persist(once, messages)

    async def _call_with_tools(
        self,
        messages: Sequence[BaseMessage],
        show: Callable[[str], None],
        tools: Sequence[Mapping[str, Any]],
    ) -> AIMessage:
        options = self._tool_options
        try:
            return await self._call(messages, show, tools=list(tools), **options)
        except openai.BadRequestError as error:
            # OpenAI's newest models take tools on Chat Completions only with reasoning off.
            if options or error.param != "reasoning_effort":
                raise
        self._tool_options = {"reasoning_effort": "none"}
        return await self._call_with_tools(messages, show, tools)

    async def _call(
        self, messages: Sequence[BaseMessage], show: Callable[[str], None] | None, **options: Any
    ) -> AIMessage:
        options |= self._options
        async with asyncio.timeout(self._seconds):
            if show:
                reply = await self._stream(messages, show, options)
            else:
                reply = await self._chat.ainvoke(messages, **options)
        if reply.response_metadata.get("finish_reason") in ("length", "content_filter"):
            raise BadReply("It was cut off. Write less.")
        return reply

    async def _stream(
        self, messages: Sequence[BaseMessage], show: Callable[[str], None], options: dict[str, Any]
    ) -> AIMessage:
        chunks = []
        shown, due = "", 0.0
        async for chunk in self._chat.astream(messages, **options):
            chunks.append(chunk)
            if chunk.content and (now := time.monotonic()) >= due:
                due = now + SHOW_EVERY_SECONDS
                shown = "".join(str(each.content) for each in chunks)
                show(storable(shown))
        reply = add_ai_message_chunks(*chunks)
        if reply.text != shown:
            show(storable(reply.text))
        return reply

    async def _persist(
        self, once: Callable[[Sequence[BaseMessage]], Awaitable[T]], messages: Sequence[BaseMessage]
    ) -> T:
        attempt, prompt = 0, messages
        while True:
            attempt += 1
            try:
                return await once(prompt)
            # A server that is only nearly compatible makes the client raise almost anything.
            except Exception as error:
                log.warning(
                    "model_failed", model=self.name, attempt=attempt, reason=type(error).__name__
                )
                if attempt == TRIES or _is_lasting(error):
                    raise ModelFailure(_explain(error, self._seconds)) from error
                if isinstance(error, BadReply):
                    advice = f"Your last reply could not be used. {error} Try again."
                    prompt = [*messages, HumanMessage(advice)]
                else:
                    await asyncio.sleep(_pause(error, attempt))


class Models:
    """The operator's models: one that routes and checks, and those that write."""

    def __init__(self, settings: Settings) -> None:
        self._writers = {name: Model(settings, name) for name in {settings.model, *settings.models}}
        self._default = self._writers[settings.model]
        self.fast = Model(settings, settings.fast_model) if settings.fast_model else self._default

    def writer(self, name: str | None = None) -> Model:
        """A member's choice counts only while the operator still lists it."""
        return self._writers.get(name or "", self._default)


def open_models(settings: Settings) -> Models | None:
    return Models(settings) if settings.has_model else None


@cache
def _response_format(schema: type[BaseModel]) -> dict[str, Any]:
    function = convert_to_openai_function(schema, strict=True)
    return {
        "type": "json_schema",
        "json_schema": {"name": function["name"], "strict": True, "schema": function["parameters"]},
    }


def _fields_so_far(text: str) -> dict[str, Any]:
    try:
        fields = from_json(text, allow_partial="trailing-strings")
    except ValueError:
        return {}
    return storable_json(fields) if isinstance(fields, dict) else {}


def _is_lasting(error: Exception) -> bool:
    if isinstance(error, openai.APIStatusError):
        return error.status_code < 500 and error.status_code not in (408, 409, 429)
    return isinstance(error, ContextOverflowError)


def _pause(error: Exception, attempt: int) -> float:
    if isinstance(error, openai.APIStatusError):
        asked = error.response.headers.get("retry-after", "")
        if asked.isdecimal():
            return min(int(asked), LONGEST_PAUSE_SECONDS)
    return FIRST_PAUSE_SECONDS * attempt


def _explain(error: Exception, seconds: int) -> str:
    """A server's own message can hold the prompt or part of the key, so none of it is passed on."""
    match error:
        case TimeoutError() | openai.APITimeoutError():
            return f"The model did not answer within {seconds} seconds."
        case ContextOverflowError():
            return "This is too long for the model. Shorten it, or start a new thread."
        case openai.APIStatusError(status_code=429):
            return "The model is busy, or its quota is used up."
        case openai.APIStatusError(status_code=401 | 403):
            return "The model's server refused the key. An operator should check OPENAI_API_KEY."
        case openai.APIStatusError(status_code=404):
            return "The model was not found. An operator should check VOUCH_MODEL and its address."
        case openai.APIStatusError(status_code=status):
            return f"The model's server answered with an error (HTTP {status})."
        case openai.APIConnectionError():
            return "The model's server could not be reached."
        case IncompleteStreamError():
            return "The model's reply was cut off."
    return "The model gave no usable reply."
