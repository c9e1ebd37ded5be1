"""Editing text that is longer than Slack's input, as several inputs that join up again."""

import re
from collections.abc import Mapping

from bot.views.kit.blocks import TEXT_LENGTH, Block
from bot.views.kit.forms import field, text_box
from infra.text.catalogue import tr

FIRST_FIELD = "part-0"
# Leaves room to type in each.
_PART_LENGTH = 2_400


def fields(
    label: str,
    text: str,
    *,
    multiline: bool = True,
    length: int = TEXT_LENGTH,
    name: str = "part",
    optional: bool = False,
) -> list[Block]:
    """`name` tells apart several such texts in one modal."""
    parts = _split(text)
    if len(parts) == 1:
        box = text_box(text, multiline=multiline, length=length)
        return [field(f"{name}-0", label, box, optional=optional)]
    return [
        field(
            f"{name}-{number}",
            tr(
                "{label}, part {number} of {count}",
                label=label,
                number=number + 1,
                count=len(parts),
            ),
            text_box(part.removesuffix("\n")),
            optional=True,
        )
        for number, part in enumerate(parts)
    ]


def edited(original: str, values: Mapping[str, str], *, name: str = "part") -> str:
    """The whole text, from what was submitted for `fields(…, original)`."""
    parts = _split(original)
    result = ""
    for number, part in enumerate(parts):
        value = values.get(f"{name}-{number}", "")
        # Slack may trim an input, and a browser changes its line ends. Neither is an edit.
        if value in (part, part.removesuffix("\n"), part.strip(), part.replace("\r\n", "\n")):
            result += part
        elif value:
            result += value + ("\n" if part.endswith("\n") and len(parts) > 1 else "")
    return result


def _split(text: str) -> list[str]:
    parts = []
    while len(text) > _PART_LENGTH:
        window = text[: _PART_LENGTH + 1]
        # A part that began with indentation would lose it to trimming.
        flush_left = [each.end() for each in re.finditer(r"\n(?=\S)", window)]
        late_enough = [cut for cut in flush_left if cut > _PART_LENGTH // 3]
        line_end = window.rfind("\n", _PART_LENGTH // 3, _PART_LENGTH) + 1
        cut = late_enough[-1] if late_enough else line_end or _PART_LENGTH
        parts.append(text[:cut])
        text = text[cut:]
    return [*parts, text]
