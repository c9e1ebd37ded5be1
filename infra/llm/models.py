"""Chat models behind an OpenAI-compatible API: typed replies, bounded retries, plain failures."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

import openai
import structlog
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from infra.config.settings import Settings
from infra.llm import failures, tool_calls
from infra.llm.client import Client, Slots
from infra.llm.failures import BadReply, ModelFailure
from infra.retry import retry
from infra.telemetry.metrics import FAILURES
from infra.text import storable, storable_json

log = structlog.get_logger()

T = TypeVar("T")
Schema = TypeVar("Schema", bound=BaseModel)

TRIES = 3
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 10.0
# Showing text means joining and parsing all of it, so doing that for each token is quadratic.
SHOW_EVERY_SECONDS = 0.1
_PICTURE_PROBE_SECONDS = 10
_BLACK_SQUARE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR42mNg"
    "GNwAAACgAAGO+7G0AAAAAElFTkSuQmCC"
)


class Model:
    def __init__(self, settings: Settings, name: str, slots: Slots | None = None) -> None:
        self.name = name
        self._seconds = settings.model_timeout
        self._client = Client(settings, name, slots)
        self._takes_pictures = self._client.sees_pictures

    async def decide(
        self,
        schema: type[Schema],
        messages: Sequence[BaseMessage],
        *,
        vet: Callable[[Schema], object] | None = None,
    ) -> Schema:
        """Fill in a schema. `vet` may raise BadReply."""

        async def once(messages: Sequence[BaseMessage]) -> Schema:
            reply = await self._call(messages, None, schema=schema)
            try:
                decision = schema.model_validate(storable_json(from_json(_object_in(reply.text))))
            except (ValidationError, ValueError) as error:
                raise BadReply("It was not JSON in the shape that was asked for.") from error
            if vet:
                vet(decision)
            return decision

        return await self._retry(once, messages)

    async def converse(
        self,
        messages: Sequence[BaseMessage],
        tools: Sequence[Mapping[str, Any]],
        *,
        vet: Callable[[AIMessage], object],
        show: Callable[[str], None] | None,
    ) -> AIMessage:
        """Get text, tool calls or both. With `show` it is streamed, and that gets the text so far.

        Pass the reply back whole with its calls' results: it holds notes that the server wants.
        """

        async def once(messages: Sequence[BaseMessage]) -> AIMessage:
            raw = await self._call(messages, show, tools=tool_calls.offered(tools))
            reply = tool_calls.received(raw, tools, len(messages))
            if not reply.text and not reply.tool_calls:
                raise BadReply("It was empty.")
            vet(reply)
            return reply

        return await self._retry(once, [*map(tool_calls.replayed, messages)])

    async def takes_pictures(self) -> bool:
        """Whether a prompt may hold pictures. An outage counts as yes, and is not remembered."""
        if self._takes_pictures is None:
            picture = {"type": "image_url", "image_url": {"url": _BLACK_SQUARE}}
            question = {"type": "text", "text": "Name this picture's colour in one word."}
            try:
                async with asyncio.timeout(_PICTURE_PROBE_SECONDS):
                    await self._client.call([HumanMessage([question, picture])])
            except Exception as error:
                if not _is_about_pictures(error):
                    return True
                self._takes_pictures = False
            else:
                self._takes_pictures = True
        return self._takes_pictures

    async def _call(
        self, messages: Sequence[BaseMessage], show: Callable[[str], None] | None, **wanted: Any
    ) -> AIMessage:
        shown, due = "", 0.0

        def show_now_and_then(pieces: Sequence[str]) -> None:
            nonlocal shown, due
            if show and (now := time.monotonic()) >= due:
                shown, due = "".join(pieces), now + SHOW_EVERY_SECONDS
                show(storable(shown))

        on_text = show_now_and_then if show else None
        reply = await self._client.call(messages, on_text=on_text, **wanted)
        if show and reply.text != shown:
            show(storable(reply.text))
        return reply

    async def _retry(
        self, once: Callable[[Sequence[BaseMessage]], Awaitable[T]], messages: Sequence[BaseMessage]
    ) -> T:
        prompt = messages

        async def attempt() -> T:
            nonlocal prompt
            try:
                return await once(prompt)
            except Exception as error:
                log.warning("model_failed", model=self.name, reason=type(error).__name__)
                FAILURES.labels("model").inc()
                if isinstance(error, BadReply):
                    prompt = _with_advice(messages, error)
                raise

        try:
            return await retry(
                attempt,
                tries=TRIES,
                # A server that is only nearly compatible makes the client raise almost anything.
                when=lambda error: not failures.is_lasting(error),
                pause_asked=failures.pause_asked,
                first_pause=FIRST_PAUSE_SECONDS,
                longest_pause=LONGEST_PAUSE_SECONDS,
            )
        except Exception as error:
            raise ModelFailure(failures.explain(error, self._seconds)) from error


class Models:
    """The operator's models: one that checks, and those that write."""

    def __init__(self, settings: Settings) -> None:
        at_once = settings.model_concurrency
        slots = asyncio.Semaphore(at_once) if at_once else None
        names = {settings.model, *settings.models}
        self._writers = {name: Model(settings, name, slots) for name in names}
        self._default = self._writers[settings.model]
        fast = settings.fast_model
        self.fast = Model(settings, fast, slots) if fast else self._default

    def writer(self, name: str | None = None) -> Model:
        """A member's choice counts only while the operator still lists it."""
        return self._writers.get(name or "", self._default)


def open_models(settings: Settings) -> Models | None:
    return Models(settings) if settings.has_model else None


def _with_advice(messages: Sequence[BaseMessage], fault: BadReply) -> list[BaseMessage]:
    # Mistral lets only the assistant speak after a tool.
    last = [AIMessage("…")] if isinstance(messages[-1], ToolMessage) else []
    return [
        *messages,
        *last,
        HumanMessage(f"Your last reply could not be used. {fault} Try again."),
    ]


def _is_about_pictures(error: Exception) -> bool:
    if not isinstance(error, openai.APIStatusError):
        return False
    # llama.cpp and Ollama refuse a picture with HTTP 500.
    return error.status_code in (400, 415, 422) or "image" in str(error.body).lower()


def _object_in(text: str) -> str:
    """Servers that only suggest a schema let a model put a fence or a sentence around it."""
    return storable(text[text.find("{") : text.rfind("}") + 1])
