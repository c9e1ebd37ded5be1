"""A source as it is written in Slack or in VOUCH_SOURCES: its location, then words about it."""

import re
from dataclasses import dataclass

from bot.slack.ids import is_channel
from bot.slack.markup import referenced_id
from infra.config.settings import CHANNEL_ID
from infra.errors import VouchError
from infra.knowledge.sources.syncs import seconds_of
from infra.knowledge.types import EVERYONE, MIRROR, Audience
from infra.text.mrkdwn import as_typed

# Slack's markup ends a word, and its label may hold spaces.
_WORD = re.compile(r"""["'`“‘].+?["'`”’](?=\s|$)|[^\s<]*<[^>]*>|\S+""")
_QUOTES = "\"'`“”‘’ "
_AUDIENCES = {"everyone": EVERYONE, "mirror": MIRROR}
_ADDRESS = re.compile(r"(?i)[a-z]+\+|slack:|[a-z][a-z0-9+.-]*://")


@dataclass(frozen=True)
class SourceOptions:
    """What is None stays as it was, or takes its default."""

    location: str
    audience: Audience | None = None
    base_url: str | None = None
    every: int | None = None


def parse(text: str) -> SourceOptions:
    """Refuses any word that it does not understand, since that may have been meant to restrict."""
    words = [*_WORD.finditer(text)]
    if not words:
        return SourceOptions("")
    end = 1
    if words[0][0][0] not in _QUOTES and not _ADDRESS.match(named(words[0][0])):
        # A folder's name may hold spaces.
        while end < len(words) and not _is_option(words[end][0].strip(",")):
            end += 1
    location = named(text[: words[end - 1].end()].strip(_QUOTES)).strip(_QUOTES)
    if location.startswith("#"):
        raise _not_a_channel(location)
    return _with_options(location, [word for each in words[end:] if (word := each[0].strip(","))])


def named(text: str) -> str:
    """A source as it was typed. A channel that was picked from the suggestions is its own name."""
    mention = text.removeprefix("slack:")
    channel = mention.startswith("<#") and referenced_id(mention)
    return f"slack:{channel}" if channel else as_typed(text)


def _is_option(word: str) -> bool:
    is_word = word.lower().startswith(("#", "<", "@", "base=", "every=", "--"))
    return is_word or word.lower() in _AUDIENCES or is_channel(referenced_id(word) or "")


def _with_options(location: str, words: list[str]) -> SourceOptions:
    channels: dict[str, None] = {}
    stated: set[Audience] = set()
    base_url = every = None
    for word in words:
        name, is_set, value = word.partition("=")
        if is_set and name.lower() == "base":
            base_url = as_typed(value)
        elif is_set and name.lower() == "every":
            every = seconds_of(value)
        elif word.lower() in _AUDIENCES:
            stated.add(_AUDIENCES[word.lower()])
        elif (id := referenced_id(word)) and is_channel(id) and re.fullmatch(CHANNEL_ID, id):
            channels[id] = None
        elif word.startswith("#") or is_channel(id or ""):
            raise _not_a_channel(word)
        else:
            raise VouchError(
                "I do not understand “{word}”, so nothing was added. After the location, write "
                "channels, everyone or mirror, and optionally every=1h or base=URL.",
                word=as_typed(word),
            )
    if channels:
        stated.add(Audience(channels=(*channels,)))
    if len(stated) > 1:
        raise VouchError("Write only one of channels, everyone and mirror.")
    return SourceOptions(location, next(iter(stated), None), base_url, every)


def _not_a_channel(word: str) -> VouchError:
    return VouchError(
        "{name} is not a channel. Pick it from Slack's suggestions.", name=as_typed(word)
    )
