"""Which tools a model is offered, and in what shape."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import Any

from langchain_core.messages import ToolCall
from pydantic import BaseModel, ValidationError

from graphs.agent.functions import FUNCTIONS
from graphs.agent.state import AgentState
from graphs.evidence import links
from graphs.steps.step import Step
from infra.approvals.results import CODE, LINK
from infra.approvals.schema import Json, Schema, as_json, references_in
from infra.approvals.types import Action, ToolSpec
from infra.llm.failures import BadReply
from infra.text import shorten
from infra.text.terms import terms_of

# The argument in which a model says why it needs a call. The card shows it, and no tool gets it.
REASON = "reason_for_approver"
MOST_OFFERED = 12
# Of the servers' schemas together: what is offered at most, and what is offered unasked.
OFFER_LENGTH = 50_000
_SMALL_LENGTH = 4_000
_NAMES_LENGTH = 8_000
_NAME_WEIGHT = 3
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def functions(state: AgentState, step: Step) -> list[Json]:
    """Those that vary least come first, for providers' caches."""
    specs = _offered(step, state.wanted)
    own = {name: _own(name, FUNCTIONS[name]) for name in _own_names(step)}
    finder = own.pop("find_tools", None)
    declared = [*own.values(), *map(as_function, specs)]
    if _pasted(step):
        description = "Read a web page whose address a member has pasted."
        declared.append(_with_reason(LINK, description, _one_string("address")))
    # Words miss a synonym or another language, so a model still sees every tool's name.
    others = ", ".join(spec.name for spec in usable(step) if spec not in specs)
    if finder and others:
        description = f"{finder['function']['description']} There are: {others}"
        parameters = finder["function"]["parameters"]
        declared.append(_declared("find_tools", shorten(description, _NAMES_LENGTH), parameters))
    return declared


def vet_call(call: ToolCall, step: Step) -> None:
    """Typed arguments are checked later, and what is wrong goes back as the call's result."""
    name, given = call["name"], call["args"]
    if name in _own_names(step):
        try:
            FUNCTIONS[name].model_validate(given)
        except ValidationError as error:
            [first, *_] = error.errors()
            raise BadReply(f"{name}, at {first['loc']}: {first['msg']}.") from error
    elif name == LINK:
        # An address that a model composed could carry data out.
        if given.get("address") not in _pasted(step):
            raise BadReply("Only an address that a member pasted can be read, to the letter.")
    elif name in FUNCTIONS or not (spec := step.tools.get(name)) or spec not in usable(step):
        raise BadReply("It called a tool that does not exist.")
    elif not spec.typed and not isinstance(given.get(spec.argument), str):
        raise BadReply(f"{name} takes one string, `{spec.argument}`.")


def action_of(call: ToolCall, step: Step) -> Action:
    spec = step.tools.get(call["name"])
    given = {name: value for name, value in call["args"].items() if name != REASON}
    return Action(tool=call["name"], text=spec.text_of(given) if spec else "")


def usable(step: Step) -> list[ToolSpec]:
    return [spec for spec in step.tools.values() if spec.for_chat or spec.name == CODE]


def _own_names(step: Step) -> list[str]:
    context, is_member = step.context, step.turn.scope.members
    if context.is_uncalled:
        return ["search_documents", "ask_a_person", "stay_silent"]
    unusable = {
        "stay_silent": True,
        "dispute": not (is_member and context.takes_disputes),
        "search_documents": not is_member,
        "list_documents": not is_member,
        "ask_back": step.memory.asked_back,
        "read_channel": not context.read_channel,
        "remember": context.asker_notes is None,
    }
    return [name for name in FUNCTIONS if not unusable.get(name)]


def _pasted(step: Step) -> list[str]:
    earlier = (exchange.message for exchange in step.memory.exchanges)
    return links.pasted(step.prose, *earlier, *(m.text for m in step.context.thread.messages))


def _offered(step: Step, wanted: Collection[str]) -> list[ToolSpec]:
    """The servers' tools that are `wanted` or bear on the message, and the rest if they are few.

    One that needs no card is never offered unasked: any document could tell a model to use it.
    """
    specs = usable(step)
    # Python tools are few, and were each put there on purpose.
    chosen = [spec for spec in specs if not spec.server]
    rest = [spec for spec in specs if spec.server]
    earlier = (each.message for each in step.memory.exchanges[-1:])
    matches = best_matches(rest, " ".join([step.question, *earlier]))
    is_small = len(rest) <= MOST_OFFERED and sum(map(_length, rest)) <= _SMALL_LENGTH
    unasked = [spec for spec in rest if is_small and spec.needs_card]
    found = [step.tools[name] for name in wanted if name in step.tools]
    room = OFFER_LENGTH
    for spec in {spec.name: spec for spec in (*unasked, *found, *matches) if spec.server}.values():
        if _length(spec) <= room:
            room -= _length(spec)
            chosen.append(spec)
    return chosen


def _length(spec: ToolSpec) -> int:
    return len(spec.description) + len(as_json(spec.parameters))


def best_matches(specs: Sequence[ToolSpec], text: str) -> list[ToolSpec]:
    """Those that it names, then by shared words: rare ones first, and most in a tool's name."""
    asked = set(_terms(text))
    held = [_weighted_terms(spec.name, f"{spec.description} {spec.hint}") for spec in specs]
    spread = Counter(term for terms in held for term in asked & terms.keys())
    scores = [
        sum(terms[term] * math.log(1 + len(specs) / spread[term]) for term in asked & terms.keys())
        for terms in held
    ]
    named = set(re.split(r"[\s,]+", text))
    ranked = sorted(zip(scores, specs, strict=True), key=lambda p: (p[1].name not in named, -p[0]))
    return [spec for score, spec in ranked[:MOST_OFFERED] if score]


def as_function(spec: ToolSpec) -> Json:
    parameters = _acceptable(spec.typed) if spec.typed else _one_string(spec.argument)
    return _with_reason(spec.name, f"{spec.description} {spec.hint}".strip(), parameters)


def _one_string(name: str) -> Json:
    return {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}


def _with_reason(name: str, description: str, parameters: Json) -> Json:
    reason = {"type": "string", "description": "Why this step is needed, in a sentence."}
    added = {
        "properties": {**parameters["properties"], REASON: reason},
        "required": [*parameters["required"], REASON],
    }
    return _declared(name, description, parameters | added)


@cache
def _own(name: str, function: type[BaseModel]) -> Json:
    schema = function.model_json_schema()
    properties = {}
    for argument, field in schema["properties"].items():
        # Of an optional date, the model needs to know only that it is text.
        properties[argument] = {"type": "string"} | {
            key: field[key] for key in ("type", "items", "enum", "description") if key in field
        }
    parameters = {
        "type": "object",
        "properties": properties,
        "required": schema.get("required", []),
    }
    return _declared(name, schema["description"], parameters)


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
