"""Slack's wire format for text, read back into what was typed."""

import re

from infra.text import storable

_TOKEN = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_UNNAMED = re.compile(r"<[@#]([A-Z0-9_]+)\|?>")


def references(text: str) -> list[str]:
    """The users and channels that come without a name, and so stay ids in `as_typed`."""
    return [*dict.fromkeys(_UNNAMED.findall(text))]


def as_typed(text: str, without: str | None = None) -> str:
    """Undo escaping and link markup. `without` is a user whose mentions are dropped."""
    if without:
        text = re.sub(rf"<@{without}(\|[^>]*)?>[:,]? ?", "", text)
    text = _TOKEN.sub(lambda token: _token_as_typed(token[1], token[2]), text)
    return storable(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).strip()


def _token_as_typed(target: str, label: str | None) -> str:
    if target[0] in "@!#":
        sign = "#" if target[0] == "#" else "@"
        return sign + (label or target[1:].removeprefix("subteam^")).removeprefix(sign)
    if not label:
        return target
    # Slack links whatever looks like an address, df.info in code too, and labels it as typed.
    guessed = target.startswith("tel:") or re.fullmatch(
        rf"(https?://|mailto:)?{re.escape(label)}/?", target, re.IGNORECASE
    )
    return label if guessed else f"{label} ({target})"
