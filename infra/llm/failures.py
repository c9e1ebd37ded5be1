"""How a model call fails: whether to try again, and what people are told."""

import re

import openai
from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError

from infra.errors import VouchError
from infra.retry import retry_after
from infra.text import shorten
from infra.text.catalogue import mark

# A server that refuses a key repeats its start and its end, which no redactor would know.
_PART_OF_A_KEY = re.compile(r"\bsk-\S+|\S*\*{3,}\S*")


class ModelFailure(VouchError):
    """The model gave nothing usable, and retrying is over."""


class BadReply(Exception):
    """A reply that cannot be used. The model is told this message, and tries again."""


class PromptCut(VouchError):
    """The server dropped part of a prompt and answered the rest, as Ollama does."""

    def __init__(self, read: int) -> None:
        super().__init__(
            "The model's server read only {count:,} tokens of a longer prompt. An operator should "
            "give it a larger context (with Ollama, OLLAMA_CONTEXT_LENGTH), or lower "
            "VOUCH_CONTEXT_TOKENS.",
            count=read,
        )


class NoToolCalls(VouchError):
    def __init__(self) -> None:
        super().__init__(
            "The model makes no tool calls, and Vouch needs them. An operator should choose "
            "another VOUCH_MODEL, or switch tool calls on in its server."
        )


def is_lasting(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        return error.status_code < 500 and error.status_code not in (408, 409, 429)
    return isinstance(error, ContextOverflowError | PromptCut | NoToolCalls)


def pause_asked(error: Exception) -> float | None:
    if isinstance(error, openai.APIStatusError):
        return retry_after(error.response.headers)
    return 0 if isinstance(error, BadReply) else None


def explain(error: Exception, seconds: int) -> str:
    """A sentence for anyone. It has none of the server's words, which can hold the prompt."""
    match error:
        case PromptCut() | NoToolCalls():
            return str(error)
        case TimeoutError() | openai.APITimeoutError():
            return mark("The model did not answer within {count} seconds.", count=seconds)
        case ContextOverflowError():
            return mark("This is too long for the model. Shorten it, or start a new thread.")
        case openai.APIStatusError(status_code=429):
            return mark("The model is busy, or its quota is used up.")
        case openai.APIStatusError(status_code=401 | 403):
            return mark(
                "The model's server refused the key. An operator should check OPENAI_API_KEY."
            )
        case openai.APIStatusError(status_code=404):
            return mark(
                "The model was not found. An operator should check VOUCH_MODEL and its address."
            )
        case openai.APIStatusError(status_code=status):
            return mark("The model's server answered with an error (HTTP {status}).", status=status)
        case openai.APIConnectionError():
            return mark("The model's server could not be reached.")
        case IncompleteStreamError():
            return mark("The model's reply was cut off.")
    return mark("The model gave no usable reply.")


def server_message(failure: ModelFailure) -> str:
    """What the server itself said, if anything. Only for a prompt that holds nothing private."""
    error = failure.__cause__
    error = error.__cause__ if isinstance(error, NoToolCalls) else error
    if not isinstance(error, openai.APIError) or not (body := error.body):
        return ""
    said = body.get("message") or body if isinstance(body, dict) else body
    printable = "".join(each if each.isprintable() else " " for each in str(said))
    return shorten(_PART_OF_A_KEY.sub("[redacted]", " ".join(printable.split())), 500)
