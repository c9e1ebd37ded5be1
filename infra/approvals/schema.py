"""Reading a tool's JSON Schema: its arguments, their defaults, and what is wrong with a value."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from jsonschema import SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from infra.approvals.validation import validator_of

Json = dict[str, Any]


@dataclass(frozen=True)
class Schema:
    root: Json

    def check(self) -> None:
        """Raise ValueError with the reason, unless arguments can be checked against this."""
        try:
            validator = self._validator
            for reference in references_in(self.root):
                self._look_up(reference)
            next(validator.iter_errors(dict.fromkeys(self.properties)), None)
        except SchemaError as error:
            raise ValueError(f"its schema is not valid at {error.json_path}") from error
        except re.error as error:
            raise ValueError("its schema has a pattern that cannot be read") from error
        except (Unresolvable, RecursionError) as error:
            raise ValueError("its schema has a $ref that leads outside it, or nowhere") from error

    @cached_property
    def properties(self) -> dict[str, Json]:
        """Each argument's own schema, including those that only a branch of the root names."""
        variants: dict[str, list[Json]] = {}
        for branch in self._branches(self.root):
            for name, part in branch.get("properties", {}).items():
                variants.setdefault(name, []).append(self.resolved(part))
        return {
            name: parts[0] if len(parts) == 1 else {"anyOf": parts}
            for name, parts in variants.items()
        }

    @property
    def required(self) -> list[str]:
        return list(self.resolved(self.root).get("required", []))

    @property
    def is_open(self) -> bool:
        """Whether it asks for arguments that it does not name. Merely allowing them is not that."""
        return any(
            branch.get("additionalProperties", False) is not False
            or "patternProperties" in branch
            or not self.properties.keys() >= set(branch.get("required", []))
            for branch in self._branches(self.root)
        )

    def resolved(self, part: Json | bool) -> Json:
        """A part with what its $ref points to in the reference's place."""
        if isinstance(part, bool):
            return {}
        if "$ref" not in part:
            return part
        own = {key: value for key, value in part.items() if key != "$ref"}
        return self.resolved(self._look_up(part["$ref"])) | own

    def without_null(self, part: Json | bool) -> Json:
        """An optional value's schema, without the null that marks it as optional."""
        part = self.resolved(part)
        if isinstance(types := part.get("type"), list):
            kept = [each for each in types if each != "null"]
            return part | {"type": kept[0]} if len(kept) == 1 else part
        options = [self.resolved(each) for each in _options(part)]
        others = [each for each in options if each.get("type") != "null"]
        return others[0] | part if len(others) == 1 else part

    def with_defaults(self, value: Any, part: Json | bool) -> Any:
        """The value with the defaults that a server would apply unseen, at any depth."""
        part = self.resolved(part)
        fitting = [option for option in _options(part) if self.accepts(option, value)]
        for branch in [*part.get("allOf", []), *fitting[:1]]:
            value = self.with_defaults(value, branch)
        if isinstance(value, list) and isinstance(items := part.get("items"), dict):
            return [self.with_defaults(item, items) for item in value]
        if not isinstance(value, dict):
            return value
        filled = dict(value)
        for name, own in part.get("properties", {}).items():
            if name in filled:
                filled[name] = self.with_defaults(filled[name], own)
            elif "default" in (own := self.resolved(own)) and self.accepts(own, own["default"]):
                filled[name] = own["default"]
        return filled

    def errors(self, value: Json) -> Iterator[ValidationError]:
        for error in self._validator.iter_errors(value):
            # Of an argument's several possible shapes, speak of the one that came closest.
            yield best_match([error]) if error.path else error

    @cached_property
    def _validator(self) -> Validator:
        return _cached_validator(as_json(self.root))

    def accepts(self, part: Json | bool, value: Any) -> bool:
        return bool(self._validator.evolve(schema=part).is_valid(value))

    def _look_up(self, reference: str) -> Any:
        resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(self.root))
        return resolver.lookup(reference).contents

    def _branches(self, part: Json | bool) -> Iterator[Json]:
        yield (part := self.resolved(part))
        for keyword in ("allOf", "anyOf", "oneOf"):
            for branch in part.get(keyword, []):
                yield from self._branches(branch)


@lru_cache(maxsize=256)
def _cached_validator(schema: str) -> Validator:
    """Checking a schema against its draft takes far longer than checking a value against it."""
    return validator_of(json.loads(schema))


def _options(part: Json) -> list[Json | bool]:
    return [*part.get("anyOf", []), *part.get("oneOf", [])]


def references_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        yield value["$ref"]
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from references_in(part)


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
