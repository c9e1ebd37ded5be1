"""Typed arguments. They travel as JSON in an action's text, so what is shown is what runs."""

import json
from collections.abc import Iterator, Sequence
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
    "const": mark("This must be {bound}."),
    "multipleOf": mark("This must be a multiple of {bound}."),
    "minProperties": mark("Give at least {bound}."),
    "maxProperties": mark("Give at most {bound}."),
    "uniqueItems": mark("Something is listed twice."),
    "required": mark("This lacks {bound}."),
    "additionalProperties": mark("There is no such argument."),
}
_MISFIT = mark("This has none of the forms that the tool takes.")
# By the schema's type or format.
_KINDS = {
    "string": mark("text in double quotes"),
    "number": mark("a number"),
    "integer": mark("a whole number"),
    "boolean": mark("true or false"),
    "array": mark("a list in square brackets"),
    "object": mark("names and values in braces"),
    "date": mark("a real date, such as 2027-01-31"),
    "date-time": mark("a real date and time, such as 2027-01-31T09:30:00Z"),
    "time": mark("a time, such as 09:30:00Z"),
    "email": mark("an email address"),
    "uri": mark("a whole address, such as https://example.com/page"),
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
            found.setdefault(str(name), _at(inner, _sentence(error)))
    return found


def unseen_defaults(schema: Schema, arguments: Json) -> dict[str, str]:
    """A sentence for each argument in which a server would put something that was left out."""
    found: dict[str, str] = {}
    for (name, *inner), default in _added(arguments, schema.with_defaults(arguments, schema.root)):
        sentence = mark(
            "Left out, this would be {default}. Write that, or another value.",
            default=shorten(as_json(default), _PROBLEM_LENGTH),
        )
        found.setdefault(str(name), _at(inner, sentence))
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


def _added(given: Any, filled: Any) -> Iterator[tuple[list[str | int], Any]]:
    """Each value that only `filled` holds, with its path."""
    if not isinstance(filled, dict | list):
        return
    for key, value in filled.items() if isinstance(filled, dict) else enumerate(filled):
        if isinstance(given, dict) and key not in given:
            yield [key], value
        else:
            yield from (([key, *path], added) for path, added in _added(given[key], value))


def _at(path: Sequence[str | int], sentence: str) -> str:
    """The sentence after its place in a list or an object, counted as people count."""
    steps = (
        mark("item {number}", number=step + 1)
        if isinstance(step, int)
        else mark("“{name}”", name=shorten(step, _LINE_LENGTH))
        for step in path
    )
    return joined(": ", [joined(", ", steps), sentence])


def _sentence(error: ValidationError) -> str:
    keyword, bound = str(error.validator), error.validator_value
    if keyword in ("type", "format"):
        kinds = bound if isinstance(bound, list) else [bound]
        return mark("Write {what}.", what=joined(" / ", (_KINDS.get(k, str(k)) for k in kinds)))
    if keyword == "required":
        bound = [name for name in bound if name not in error.instance]
    # In draft 4, a flag beside the limit says that it is exclusive.
    if keyword in ("minimum", "maximum") and error.instance == bound:
        keyword = f"exclusive{keyword.title()}"
    listed = ", ".join(map(shown, bound)) if isinstance(bound, list) else shown(bound)
    if keyword not in _BROKEN:
        return _MISFIT
    return mark(_BROKEN[keyword], bound=shorten(listed, _PROBLEM_LENGTH))
