"""The Edit form of typed arguments, built from their schema, and read back.

What is sent is what the form shows. A field that is left alone gives back the very value that it
was opened with, and one that is cleared never gives the schema's default.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bot.views.kit import long_input
from bot.views.kit.blocks import Block, plain, visible
from bot.views.kit.forms import choice, field
from infra.approvals.arguments import WHOLE, parse, shown, unseen_defaults
from infra.approvals.schema import Json, Schema, as_json
from infra.approvals.types import ToolSpec
from infra.text.catalogue import tr, translated

# A modal holds 100 blocks, and a select 100 options of 75 characters.
_BLOCKS = 88
_OPTIONS = 98
_OPTION_LENGTH = 75
_INDENTED_LENGTH = 24_000
_UNSET: Any = object()


class Invalid(Exception):
    def __init__(self, problems: dict[str, str]) -> None:
        self.problems = problems
        """By the id of the input beside which each belongs."""


@dataclass(frozen=True)
class _Argument:
    id: str
    name: str
    schema: Json
    value: Any
    required: bool
    empty: Any = _UNSET
    """What a cleared field stands for."""

    @property
    def label(self) -> str:
        return visible(self.name).strip() or tr("Arguments")

    def hint(self, how: str = "") -> str:
        return " ".join(f"{how} {self.schema.get('description', '')}".split())


@dataclass(frozen=True)
class _Select:
    argument: _Argument
    options: list[Any]

    def blocks(self) -> list[Block]:
        own = self.argument
        labels = {str(index): _option_label(each) for index, each in enumerate(self.options)}
        chosen = next((str(n) for n, each in enumerate(self.options) if _same(each, own.value)), "")
        block = field(own.id, own.label, choice(labels, chosen), optional=_UNSET in self.options)
        return [_with_hint(block, own.hint())]

    def read(self, values: Mapping[str, str]) -> Any:
        chosen = values.get(self.argument.id)
        value = self.options[int(chosen)] if chosen else _UNSET
        return self.argument.empty if value is _UNSET else value


@dataclass(frozen=True)
class _Box:
    argument: _Argument
    text: str
    convert: Callable[[str], Any]
    how: str = ""
    multiline: bool = True

    def blocks(self) -> list[Block]:
        own = self.argument
        *rest, last = long_input.fields(
            own.label,
            self.text,
            multiline=self.multiline,
            name=own.id,
            optional=not (own.required and self.text.strip()),
        )
        return [*rest, _with_hint(last, own.hint(self.how))]

    def read(self, values: Mapping[str, str]) -> Any:
        text = long_input.edited(self.text, values, name=self.argument.id)
        if text == self.text:
            return self.argument.value
        return self.convert(text) if text.strip() else self.argument.empty


class SchemaForm:
    def __init__(self, spec: ToolSpec, text: str) -> None:
        self._spec = spec
        schema, given = Schema(spec.parameters or {}), json.loads(text)
        self._schema = schema
        self._inputs = [
            _input(
                _Argument(
                    id=f"argument-{index}",
                    name=name,
                    schema=schema.without_null(own),
                    value=given.get(name, _UNSET),
                    required=name in schema.required,
                    empty=_empty(schema, own),
                ),
                schema,
            )
            for index, (name, own) in enumerate(schema.properties.items())
        ]
        self._is_whole = schema.is_open or len(self.blocks()) > _BLOCKS
        if self._is_whole:
            self._inputs = [_json_box(_Argument("arguments", WHOLE, {}, given, required=True))]

    def blocks(self) -> list[Block]:
        return [block for each in self._inputs for block in each.blocks()]

    def read(self, values: Mapping[str, str]) -> str:
        """The action's new text. Raises Invalid unless the schema accepts it."""
        given, problems = {}, {}
        for each in self._inputs:
            try:
                if (value := each.read(values)) is not _UNSET:
                    given[each.argument.name] = value
            except ValueError as error:
                is_number = each.argument.schema.get("type") in ("number", "integer")
                problem = (
                    tr("Write a number.")
                    if is_number
                    else tr("This is not valid JSON: {error}.", error=error)
                )
                problems[each.argument.name] = problem
        whole = given.get(WHOLE) if self._is_whole else given
        text = self._spec.text_of(whole) if isinstance(whole, dict) else as_json(whole)
        unseen = unseen_defaults(self._schema, whole) if isinstance(whole, dict) else {}
        if problems := unseen | self._spec.problems_with(text) | problems:
            raise Invalid(self._beside_inputs(problems))
        return text

    def _beside_inputs(self, problems: Mapping[str, str]) -> dict[str, str]:
        ids = {each.argument.name: each.blocks()[0]["block_id"] for each in self._inputs}
        placed: dict[str, str] = {}
        for name, problem in problems.items():
            id = ids.get(name) or next(iter(ids.values()))
            said = translated(problem)
            sentence = said if name in ids or name == WHOLE else f"{name}: {said}"
            placed[id] = f"{placed.get(id, '')} {sentence}".strip()
        return placed


def _empty(schema: Schema, own: Json) -> Any:
    """To leave an argument out is to send its default, so one that has a default is sent empty."""
    if "default" not in own:
        return _UNSET
    empties: list[Any] = ["", [], {}, None]
    first = [own["default"]] if own["default"] in empties else []
    if first and not schema.accepts(own, own["default"]):
        return _UNSET
    return next((each for each in [*first, *empties] if schema.accepts(own, each)), _UNSET)


def _input(argument: _Argument, schema: Schema) -> _Select | _Box:
    own, value = argument.schema, argument.value
    is_empty = value is _UNSET or value is None
    options = own.get("enum", [True, False] if own.get("type") == "boolean" else [])
    fits = all(len(_option_label(each)) <= _OPTION_LENGTH for each in options)
    if 0 < len(options) <= _OPTIONS and fits:
        extra = [None] if value is None and None not in options else []
        may_be_unset = not argument.required and own.get("default") is None
        return _Select(argument, [*options, *extra, *([_UNSET] if may_be_unset else [])])
    if own.get("type") == "string":
        text = "" if is_empty else value
        return _Box(argument, text, str, multiline="\n" in text or "format" not in own)
    if own.get("type") in ("number", "integer"):
        return _Box(argument, "" if is_empty else as_json(value), parse, multiline=False)
    items = own.get("items") if own.get("type") == "array" else None
    if isinstance(items, dict) and schema.resolved(items).get("type") == "string":
        listed = [] if is_empty else value
        if all(isinstance(each, str) and _lines(each) == [each] for each in listed):
            return _Box(argument, "\n".join(listed), _lines, tr("One on each line."))
    return _json_box(argument)


def _json_box(argument: _Argument) -> _Box:
    if argument.value is _UNSET:
        return _Box(argument, "", parse, tr("As JSON."))
    indented = as_json(argument.value, indent=2)
    text = indented if len(indented) <= _INDENTED_LENGTH else as_json(argument.value)
    return _Box(argument, text, parse, tr("As JSON."))


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _same(one: Any, other: Any) -> bool:
    """To Python, True equals 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _option_label(value: Any) -> str:
    return tr("Not set") if value is _UNSET else visible(shown(value))


def _with_hint(block: Block, hint: str) -> Block:
    return {**block, "hint": plain(hint, 300)} if hint else block
