"""Which tools a model is offered, and in what shape."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from graphs.steps.ask import Ask
from infra.approvals.results import SEARCH
from infra.approvals.schema import Json, Schema, as_json, references_in
from infra.approvals.types import ToolSpec
from infra.text import shorten
from infra.text.terms import terms_of

MOST_OFFERED = 12
# Of all the offered schemas together.
OFFER_LENGTH = 50_000
_NAMES_LENGTH = 8_000
_NAME_WEIGHT = 3
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def chat_tools(ask: Ask) -> list[ToolSpec]:
    return [spec for spec in ask.tools.values() if spec.for_chat]


def offered(ask: Ask, wanted: Collection[str] = ()) -> list[ToolSpec]:
    """All the tools if they are few. Else those `wanted`, and those that bear on the question."""
    specs = chat_tools(ask)
    # Python tools are few, and were each put there on purpose.
    chosen = [spec for spec in specs if not spec.server]
    rest = [spec for spec in specs if spec.server]
    if len(rest) > MOST_OFFERED:
        earlier = (each.message for each in ask.memory.exchanges[-1:])
        matches = best_matches(rest, " ".join([ask.question, ask.turn.text[:2_000], *earlier]))
        rest = [ask.tools[name] for name in wanted if name in ask.tools] + matches
    room = OFFER_LENGTH
    for spec in {spec.name: spec for spec in rest if spec.server}.values():
        if (size := len(as_json(spec.parameters))) <= room:
            room -= size
            chosen.append(spec)
    return chosen


def best_matches(specs: Sequence[ToolSpec], text: str) -> list[ToolSpec]:
    """Those that it names, then by shared words: rare ones first, and most in a tool's name."""
    asked = set(_terms(text))
    held = [_weighted_terms(spec.name, spec.description) for spec in specs]
    spread = Counter(term for terms in held for term in asked & terms.keys())
    scores = [
        sum(terms[term] * math.log(1 + len(specs) / spread[term]) for term in asked & terms.keys())
        for terms in held
    ]
    named = set(re.split(r"[\s,]+", text))
    ranked = sorted(zip(scores, specs, strict=True), key=lambda p: (p[1].name not in named, -p[0]))
    return [spec for score, spec in ranked[:MOST_OFFERED] if score]


def other_names(ask: Ask, beside: Sequence[ToolSpec]) -> str:
    """Words miss a synonym or another language, so a model still sees every tool's name."""
    shown = {spec.name for spec in beside}
    return shorten(", ".join(s.name for s in chat_tools(ask) if s.name not in shown), _NAMES_LENGTH)


def for_the_router(ask: Ask) -> list[str]:
    # Research searches too, so the search tool says nothing about where a message belongs.
    specs = offered(ask)
    lines = [f"{s.name}: {shorten(s.description, 300)}" for s in specs if s.name != SEARCH]
    return [*lines, others] if (others := other_names(ask, specs)) else lines


def as_function(spec: ToolSpec) -> Json:
    if not spec.typed:
        return function(spec.name, spec.description, spec.argument)
    return _declared(spec.name, spec.description, _acceptable(spec.typed))


def function(name: str, description: str, *strings: str) -> Json:
    parameters = {
        "type": "object",
        "properties": {each: {"type": "string"} for each in strings},
        "required": list(strings),
        "additionalProperties": False,
    }
    return _declared(name, description, parameters)


def _declared(name: str, description: str, parameters: Json) -> Json:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def _acceptable(schema: Schema) -> Json:
    """A looser copy that model servers take, since one refused schema fails the whole request.

    Its root is a plain object, and it has only the definitions that it uses.
    """
    plain: Json = {"type": "object", "properties": schema.properties, "required": schema.required}
    unread = [*references_in(plain)]
    while unread:
        match unread.pop().split("/"):
            case ["#", "$defs" | "definitions" as group, name, *_]:
                if name in schema.root.get(group, {}) and name not in plain.setdefault(group, {}):
                    plain[group][name] = schema.root[group][name]
                    unread += references_in(plain[group][name])
    completed: Json = _completed(plain)
    return completed


def _completed(part: Any) -> Any:
    """Every array with one `items`, and every object with `properties`."""
    if isinstance(part, list):
        return [_completed(each) for each in part]
    if not isinstance(part, dict):
        return part
    part = {key: _completed(value) for key, value in part.items()}
    types = part["type"] if isinstance(part.get("type"), list) else [part.get("type")]
    if "array" in types and not isinstance(part.get("items"), dict):
        part["items"] = {}
    if "object" in types:
        part.setdefault("properties", {})
    return part


def _terms(text: str) -> list[str]:
    return terms_of(f"{text} {_CAMEL_HUMP.sub(' ', text)}")


@lru_cache(maxsize=4_096)
def _weighted_terms(name: str, description: str) -> dict[str, int]:
    return dict.fromkeys(_terms(description), 1) | dict.fromkeys(_terms(name), _NAME_WEIGHT)
