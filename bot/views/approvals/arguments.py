"""Typed arguments on a card, each under its name and to the letter."""

import json

from bot.views.kit.blocks import (
    MESSAGE_LENGTH,
    Block,
    context,
    escape,
    spans,
    split_text,
    text_length,
    visible,
)
from infra.approvals.arguments import shown
from infra.approvals.schema import Schema, as_json
from infra.text.catalogue import tr

_INLINE_LENGTH = 80


def listed(schema: Schema, text: str) -> list[Block]:
    """Each value has a box of its own, so that none can pose as another argument."""
    given = json.loads(text)
    blocks: list[Block] = []
    room = 0
    for name, value in given.items():
        own = schema.properties.get(name, {})
        is_default = "default" in own and as_json(own["default"]) == as_json(value)
        for element in _argument(name, visible(shown(value)), is_default=is_default):
            if (length := text_length(element)) > room:
                blocks.append({"type": "rich_text", "elements": []})
                room = MESSAGE_LENGTH
            blocks[-1]["elements"].append(element)
            room -= length
    if unset := [visible(name) for name in schema.properties if name not in given]:
        blocks.append(context(tr("Not set: {names}", names=escape(", ".join(unset), 1_000))))
    return blocks or [context(tr("This tool takes no arguments."))]


def _argument(name: str, value: str, *, is_default: bool) -> list[Block]:
    label = spans(visible(name).replace("\n", "⟨U+000A⟩") or '""', bold=True)
    note = spans(f" {tr('(default)')}", italic=True) if is_default else []
    if len(value) <= _INLINE_LENGTH and "\n" not in value:
        return [_element("section", [*label, *spans("  "), *spans(value, code=True), *note])]
    boxes = (_element("preformatted", spans(part)) for part in split_text(value, MESSAGE_LENGTH))
    return [_element("section", [*label, *note]), *boxes]


def _element(kind: str, elements: list[Block]) -> Block:
    return {"type": f"rich_text_{kind}", "elements": elements}
