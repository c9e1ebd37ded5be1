"""Whom and what a text in Slack's wire format names."""

import re

_MENTION = re.compile(r"<(?:@|!subteam\^)([A-Z0-9_]+)|<!(channel|here|everyone)\b")
_REFERENCE = re.compile(r"<(?:[@#]|!subteam\^)([A-Z0-9_]+)(?:\|[^>]*)?>|([A-Z][A-Z0-9_]+)")


def mentioned(text: str) -> set[str]:
    """User and group ids, and the words channel, here and everyone."""
    return {id or everyone for id, everyone in _MENTION.findall(text)}


def referenced_id(word: str) -> str | None:
    """The id in a command's argument: a mention of a user, group or channel, or a bare id."""
    match = _REFERENCE.fullmatch(word)
    return (match[1] or match[2]) if match else None
