"""A validator for a schema as servers really write them: any draft, with JavaScript's patterns."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from functools import cache, partial
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from uuid import UUID

import regex  # type: ignore[import-untyped,unused-ignore]
from jsonschema import (
    Draft4Validator,
    Draft7Validator,
    Draft202012Validator,
    FormatChecker,
    SchemaError,
    ValidationError,
)
from jsonschema.protocols import Validator
from jsonschema.validators import extend, validator_for
from referencing import Registry

Json = dict[str, Any]
_Errors = Iterator[ValidationError]

# A server chooses its patterns, and some take for ever.
_MATCH_SECONDS = 0.1
# Each raises ValueError or gives None for a text of another form. A time may lack its zone, which
# servers commonly allow.
_FORMATS: dict[str, Callable[[str], object]] = {
    "date": lambda text: date.fromisoformat(text).isoformat() == text or None,
    "date-time": lambda text: datetime.fromisoformat(text.upper()),
    "time": lambda text: time.fromisoformat(text.upper()),
    "email": regex.compile(r"[^@\s]+@[^@\s]+").fullmatch,
    "uri": regex.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S+").fullmatch,
    "uuid": UUID,
    "ipv4": IPv4Address,
    "ipv6": IPv6Address,
}


def validator_of(schema: Json) -> Validator:
    """By the draft that the schema names, or else the newest that it fits. Raises SchemaError."""
    named = validator_for(schema, Draft202012Validator)
    faults = []
    for draft in (named, Draft202012Validator, Draft7Validator, Draft4Validator):
        try:
            draft.check_schema(schema, format_checker=None)
        except SchemaError as fault:
            faults.append(fault)
            continue
        # A $ref to the root would otherwise go back to the named draft's own validator.
        unnamed = {key: value for key, value in schema.items() if key != "$schema"}
        # With a registry of our own, which is empty, no $ref is ever fetched.
        return _with_patterns(draft)(unnamed, registry=Registry(), format_checker=_formats())
    raise faults[0]


def _matches(pattern: str, text: str) -> bool:
    """A pattern that cannot be applied here is left for its server to enforce."""
    try:
        return bool(regex.search(pattern, text, timeout=_MATCH_SECONDS))
    except (regex.error, TimeoutError):
        return True


@cache
def _with_patterns(draft: Any) -> Any:
    """jsonschema matches with `re`, which lacks `\\p{L}` and JavaScript's named groups."""

    def pattern(validator: Any, wanted: str, value: Any, schema: Json) -> _Errors:
        if isinstance(value, str) and not _matches(wanted, value):
            yield ValidationError("pattern")

    def by_pattern(validator: Any, parts: Json, value: Any, schema: Json) -> _Errors:
        for name in value if isinstance(value, dict) else ():
            for wanted, part in parts.items():
                if _matches(wanted, name):
                    yield from validator.descend(value[name], part, path=name)

    def additional(validator: Any, part: Json | bool, value: Any, schema: Json) -> _Errors:
        patterns = schema.get("patternProperties", {})
        for name in value if isinstance(value, dict) else ():
            if name in schema.get("properties", {}) or any(_matches(p, name) for p in patterns):
                continue
            if part is False:
                yield ValidationError("additionalProperties", path=[name])
            else:
                yield from validator.descend(value[name], part, path=name)

    own = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": additional}
    return extend(draft, own)


@cache
def _formats() -> Any:
    def holds(read: Callable[[str], object], value: Any) -> bool:
        """The empty text is how a form says that there is none."""
        return not isinstance(value, str) or not value or read(value) is not None

    checker = FormatChecker(())
    for name, read in _FORMATS.items():
        checker.checks(name, raises=ValueError)(partial(holds, read))
    return checker
