"""Typed arguments. They travel as JSON in an action's text, so what is shown is what runs."""

import json
from typing import Any

from pydantic_core import from_json

from infra.approvals.schema import Json, Schema, as_json
from infra.text import shorten

WHOLE = ""
"""The key of a problem that belongs to no one argument."""
_PROBLEM_LENGTH = 200
_LINE_LENGTH = 80


def to_text(schema: Schema, arguments: Json) -> str:
    """The arguments as they would be sent: in the schema's order, with its defaults filled in."""
    filled = schema.with_defaults(arguments, schema.root)
    return as_json({name: filled[name] for name in schema.properties if name in filled} | filled)


def parse(text: str) -> Any:
    """Raises ValueError unless this is strict JSON."""
    value = from_json(text, allow_inf_nan=False)
    # 1e999 is strict JSON, yet reads as infinity.
    json.dumps(value, allow_nan=False)
    return value


def problems(schema: Schema, text: str) -> dict[str, str]:
    """A sentence for each argument that is wrong, under its name."""
    try:
        arguments = parse(text)
    except ValueError:
        arguments = None
    if not isinstance(arguments, dict):
        return {WHOLE: "The arguments are not a JSON object."}
    found = {name: "This is required." for name in schema.required if name not in arguments}
    if not schema.is_open:
        # Some servers silently accept what they did not declare.
        unknown = (name for name in arguments if name not in schema.properties)
        found |= dict.fromkeys(unknown, "There is no such argument.")
    for error in schema.errors(arguments):
        name, *inner = error.absolute_path or [WHOLE]
        if name != WHOLE or not found:
            place = f"{'/'.join(map(str, inner))}: " if inner else ""
            found.setdefault(str(name), f"{place}{_brief(error.message, error.instance)}.")
    return found


def shown(value: Any) -> str:
    """A value for a person to read. Text stands as it is, unless it could pass for another."""
    if not isinstance(value, str):
        return line if len(line := as_json(value)) <= _LINE_LENGTH else as_json(value, indent=2)
    if "\n" in value:
        return value
    try:
        parse(value)
    except ValueError:
        if value and value == value.strip():
            return value
    return as_json(value)


def as_lines(text: str) -> str:
    """A summary: each argument after its name."""
    return "\n".join(f"{name}: {shown(value)}" for name, value in json.loads(text).items())


def _brief(message: str, value: Any) -> str:
    """The validator begins by repeating the value, which may be pages long."""
    return shorten(message.replace(repr(value), shorten(as_json(value), 40), 1), _PROBLEM_LENGTH)
