"""The sentences that Slack shows, in the language of whoever reads them.

Sentences are written in English where they are used, and `ko.po` holds their Korean. The language
is a context variable, set where a listener or a job learns who will read. Unset, it is English.
"""

import gettext
import re
from collections.abc import Iterator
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

# Placeholders of these names hold a sentence of Vouch's own. Any other holds somebody's text.
NESTED = ("problem", "cause", "limit", "advice")
# Vouch writes nothing longer, and the time to match grows faster than the text.
_LONGEST = 1_000
_SENTENCE_END = re.compile(r"(?<=[.?])( )(?=\S)|(\n)")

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
    translated = _translations(spoken()).gettext(sentence)
    return translated.format(**values) if values else translated


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """As `tr`, in the form that suits the number, which fills `{count}`."""
    return _translations(spoken()).ngettext(one, many, count).format(count=count, **values)


def mark(sentence: str) -> str:
    """Enter a sentence in the catalogue, and leave it English: a constant, or text to be stored."""
    return sentence


def retell(english: str) -> str:
    """Translate finished English, such as an error or a stored report. The unknown stays as it is.

    Such text also goes to logs, the terminal and readers of other languages, so it is kept in
    English, and recognised here by the catalogue's sentence that it was made from.
    """
    if spoken() == "en" or len(english) > _LONGEST:
        return english
    if (whole := _recognised(english)) is not None:
        return whole
    for gap in _SENTENCE_END.finditer(english):
        if (first := _recognised(english[: gap.start()])) is not None:
            return first + gap[0] + retell(english[gap.end() :])
    return english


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


def _recognised(english: str) -> str | None:
    for pattern, translated in _patterns(spoken()):
        if found := pattern.fullmatch(english):
            values = {
                name: retell(value) if name in NESTED else value
                for name, value in found.groupdict().items()
            }
            return translated.format(**values)
    return None


@cache
def _patterns(language: Language) -> list[tuple[re.Pattern[str], str]]:
    """What each sentence looks like once filled, and its translation. The most exact is first."""
    pairs = [
        (english, message.string[0] if message.pluralizable else message.string)
        for message in catalogue(language)
        if message.id and message.string and "stored" in message.flags
        for english in (message.id if message.pluralizable else [message.id])
    ]
    pairs.sort(key=lambda pair: -len(re.sub(r"\{.*?\}", "", pair[0])))
    # The values arrive as text, already formatted.
    return [(_pattern(english), re.sub(r":,\}", "}", str(korean))) for english, korean in pairs]


def _pattern(sentence: str) -> re.Pattern[str]:
    parts = (
        re.escape(words) + (f"(?P<{name}>.*?)" if name else "")
        for words, name, _, _ in Formatter().parse(sentence)
    )
    return re.compile("".join(parts), re.DOTALL)
