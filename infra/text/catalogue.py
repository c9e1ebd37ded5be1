"""The sentences that Slack shows, in the language of whoever reads them.

Sentences are written in English where they are used, and `ko.po` holds their Korean. The language
is a context variable, set where a listener or a job learns who will read. Unset, it is English.
"""

import gettext
import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from io import BytesIO
from string import Formatter
from typing import TYPE_CHECKING

from infra.text import Language

if TYPE_CHECKING:
    from babel.messages import Catalog

# Placeholders of these names hold words of Vouch's own. Any other holds somebody's text.
_NESTED = ("problem", "cause", "limit", "what")
_GAP = r"(?<=[.?]) (?=[A-Z`“])|; "
# Vouch writes no longer line, and the time to match grows faster than the text.
_LONGEST = 1_000
_MOST_SENTENCES = 4

_language: ContextVar[Language] = ContextVar("language", default="en")


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Translate into this language within the block, and in the tasks that it starts."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def spoken() -> Language:
    return _language.get()


def tr(sentence: str, /, **values: object) -> str:
    """The sentence in the reader's language, with its `{placeholders}` filled."""
    translated = in_language(spoken(), sentence)
    return translated.format(**values) if values else translated


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """As `tr`, in the form that suits the number, which fills `{count}`."""
    return _translations(spoken()).ngettext(one, many, count).format(count=count, **values)


def trc(context: str, sentence: str) -> str:
    """As `tr`, for English words that another language says in more than one way."""
    return _translations(spoken()).pgettext(context, sentence)


def in_language(language: Language, sentence: str) -> str:
    """The sentence's translation, with its placeholders unfilled."""
    return _translations(language).gettext(sentence)


def mark(sentence: str) -> str:
    """Enter a sentence in the catalogue, and leave it English: a constant, or text to be stored."""
    return sentence


def retell(english: str, among: Container[str] | None = None) -> str:
    """Translate finished English, such as an error or a stored report. The unknown stays as it is.

    Such text also goes to logs, the terminal, models and readers of other languages, so it is kept
    in English, and recognised here by the catalogue's sentences that it was made from. Where it
    may as well be somebody's own words, `among` names the only sentences to look for.
    """
    if spoken() == "en":
        return english
    lines = english.split("\n")
    return "\n".join(line if len(line) > _LONGEST else _retold(line, among) for line in lines)


@cache
def catalogue(language: Language) -> "Catalog":
    from babel.messages.pofile import read_po  # English, and so the terminal, does without.

    with files(__package__).joinpath(f"{language}.po").open("rb") as source:
        return read_po(source, locale=language, abort_invalid=True)


@cache
def _translations(language: Language) -> gettext.NullTranslations:
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo

    compiled = BytesIO()
    write_mo(compiled, catalogue(language))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


def _retold(line: str, among: Container[str] | None) -> str:
    """Translate the longest run of sentences that is known, and go on after it."""
    parts = re.split(f"({_GAP})", line)
    told: list[str] = []
    while parts:
        for end in range(min(len(parts), 2 * _MOST_SENTENCES - 1), 0, -2):
            if known := _recognised("".join(parts[:end]), among):
                break
        told += [known or parts[0], *parts[end : end + 1]]
        parts = parts[end + 1 :]
    return "".join(told)


def _recognised(english: str, among: Container[str] | None) -> str | None:
    for sentence, pattern, translated in _patterns(spoken()):
        if (among is None or sentence in among) and (found := pattern.fullmatch(english)):
            values = {
                name: retell(value) if name in _NESTED else value
                for name, value in found.groupdict().items()
            }
            return translated.format(**values)
    return None


@cache
def _patterns(language: Language) -> list[tuple[str, re.Pattern[str], str]]:
    """Each sentence, what it looks like once filled, and its translation. The wordiest is first."""
    known = []
    for message in catalogue(language):
        if message.id and message.string and not message.context:
            forms = [message.id] if isinstance(message.id, str) else message.id
            translated = message.string if isinstance(message.string, str) else message.string[0]
            # The values arrive as text, already formatted.
            unformatted = re.sub(r"\{(\w+):.*?\}", r"{\1}", translated)
            known += [(form, _pattern(form), unformatted) for form in forms]
    return sorted(known, key=lambda each: -len(re.sub(r"\{.*?\}", "", each[0])))


def _pattern(sentence: str) -> re.Pattern[str]:
    pattern = ""
    for words, name, number_format, _ in Formatter().parse(sentence):
        pattern += re.escape(words)
        if name in _NESTED:
            pattern += f"(?P<{name}>.+?)"
        elif number_format or name == "number":
            pattern += rf"(?P<{name}>[\d,.%]+)"
        elif name:
            pattern += f"(?P<{name}>(?:(?!{_GAP}).)+?)"
    return re.compile(pattern)
