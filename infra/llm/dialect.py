"""How to ask a server. Each differs from OpenAI's Chat Completions, and its refusals say how."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import openai
from langchain_core.messages import BaseMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel


@dataclass(frozen=True)
class Dialect:
    responses_api: bool = False
    """OpenAI's top models take tools nowhere else."""
    reasoning_off: bool = False
    """Its others take tools on Chat Completions only so."""
    json_mode: bool = False
    """DeepSeek promises JSON, but takes no schema."""
    schema_in_prompt: bool = False
    """Ollama constrains the output by a schema, but never shows it to the model."""
    asks_for_usage: bool = True
    """Mistral refuses the question, and reports usage anyway."""

    def after(self, refusal: openai.APIStatusError) -> Self | None:
        """The dialect to try next, or None if the refusal is about something else."""
        if refusal.status_code not in (400, 404, 422):
            return None
        said = str(refusal.body).lower()
        for word, changes in _CONCESSIONS:
            if word in said and (changed := replace(self, **changes)) != self:
                return changed
        return None

    def prompt(
        self, messages: Sequence[BaseMessage], schema: type[BaseModel] | None
    ) -> Sequence[BaseMessage]:
        if not (schema and self.schema_in_prompt):
            return messages
        rule = f"Reply with one JSON object that fits this schema:\n{_as_text(schema)}"
        # Many chat templates take one system message, and only as the first.
        if messages and isinstance(messages[0], SystemMessage):
            return [SystemMessage(f"{messages[0].text}\n\n{rule}"), *messages[1:]]
        return [SystemMessage(rule), *messages]

    def options(
        self, schema: type[BaseModel] | None, tools: Sequence[Mapping[str, Any]]
    ) -> dict[str, Any]:
        options: dict[str, Any] = {"tools": [*tools]} if tools else {}
        if self.reasoning_off and not (schema or self.responses_api):
            options["reasoning_effort"] = "none"
        if schema:
            # As a named argument, the format would select the SDK's own parser, which rebuilds
            # the whole reply for each token.
            options["extra_body"] = self._format(schema)
        return options

    def _format(self, schema: type[BaseModel]) -> dict[str, Any]:
        if self.responses_api:
            return {"text": {"format": {"type": "json_schema", **_strict(schema)}}}
        if self.json_mode:
            return {"response_format": {"type": "json_object"}}
        return {"response_format": {"type": "json_schema", "json_schema": _strict(schema)}}


# A word in a refusal, and what to change. The first that changes anything is tried.
_CONCESSIONS: tuple[tuple[str, dict[str, bool]], ...] = (
    ("stream_options", {"asks_for_usage": False}),
    ("reasoning_effort", {"reasoning_off": True}),
    ("reasoning_effort", {"responses_api": True}),
    ("responses", {"responses_api": True}),
    ("response_format", {"json_mode": True, "schema_in_prompt": True}),
    ("json_schema", {"json_mode": True, "schema_in_prompt": True}),
)


@cache
def _strict(schema: type[BaseModel]) -> dict[str, Any]:
    function = convert_to_openai_function(schema, strict=True)
    return {"name": function["name"], "strict": True, "schema": function["parameters"]}


@cache
def _as_text(schema: type[BaseModel]) -> str:
    titled = {"title": _strict(schema)["name"], **_strict(schema)["schema"]}
    return json.dumps(titled, ensure_ascii=False, separators=(",", ":"))
