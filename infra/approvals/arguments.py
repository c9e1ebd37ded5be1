"""Typed arguments. They travel as JSON in an action's text, so what is shown is what runs."""

import json
from typing import Any

from jsonschema import ValidationError
from pydantic_core import from_json

from infra.approvals.schema import Json, Schema, as_json
from infra.text import shorten
from infra.text.catalogue import joined, mark

WHOLE = ""
"""The key of a problem that belongs to no one argument."""
_PROBLEM_LENGTH = 200
_LINE_LENGTH = 80
# By the schema's keyword. The validator's own words are English, and may not name the limit.
_BROKEN = {
    "minimum": mark("This is less than the minimum of {bound}."),
    "maximum": mark("This is more than the maximum of {bound}."),
    "exclusiveMinimum": mark("This must be more than {bound}."),
    "exclusiveMaximum": mark("This must be less than {bound}."),
    "minLength": mark("This is too short: the least length is {bound}."),
    "maxLength": mark("This is too long: the most is {bound} characters."),
    "minItems": mark("Give at least {bound}."),
    "maxItems": mark("Give at most {bound}."),
    "pattern": mark("This does not match {bound}."),
    "enum": mark("This is not one of {bound}."),
    "type": mark("This is not of type {bound}."),
}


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
        return {WHOLE: mark("The arguments are not a JSON object.")}
    found = {name: mark("This is required.") for name in schema.required if name not in arguments}
    if not schema.is_open:
        # Some servers silently accept what they did not declare.
        unknown = (name for name in arguments if name not in schema.properties)
        found |= dict.fromkeys(unknown, mark("There is no such argument."))
    for error in schema.errors(arguments):
        name, *inner = error.absolute_path or [WHOLE]
        if name != WHOLE or not found:
            place = "/".join(map(str, inner))
            found.setdefault(str(name), joined(": ", [place, _sentence(error)]))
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


def _sentence(error: ValidationError) -> str:
    if own := _BROKEN.get(str(error.validator)):
        return mark(own, bound=shorten(str(error.validator_value), _PROBLEM_LENGTH))
    # The validator begins by repeating the value, which may be pages long.
    value = shorten(as_json(error.instance), 40)
    return shorten(error.message.replace(repr(error.instance), value, 1), _PROBLEM_LENGTH) + "."
