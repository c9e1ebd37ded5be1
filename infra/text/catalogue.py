"""The sentences that Slack shows, in the language of whoever reads them.

Sentences are written in English where they are used, and `ko.po` holds their Korean. The language
is a context variable, set where a listener or a job learns who will read. Unset, it is English.
"""

import gettext
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from io import BytesIO
from typing import TYPE_CHECKING, Annotated, Any

from infra.text import Language

if TYPE_CHECKING:
    from babel.messages import Catalog
    from pydantic_core import CoreSchema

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
    translation = in_language(spoken(), sentence)
    return translation.format(**values) if values else translation


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """As `tr`, in the form that suits the number, which fills `{count}`."""
    return _translations(spoken()).ngettext(one, many, count).format(count=count, **values)


def trc(context: str, sentence: str) -> str:
    """As `tr`, for English words that another language says in more than one way."""
    return _translations(spoken()).pgettext(context, sentence)


def in_language(language: Language, sentence: str) -> str:
    """The sentence's translation, with its placeholders unfilled."""
    return _translations(language).gettext(sentence)


class Marked(str):
    """English text that keeps its message id and values, to be translated when it is shown.

    Errors and reports also go to logs, the terminal, models and readers of other languages.
    """

    id: str
    values: dict[str, object]

    def __str__(self) -> str:
        """So that `str(error)` keeps the id."""
        return self


def mark(sentence: str, /, **values: object) -> str:
    """Enter a sentence in the catalogue, and leave it English for now."""
    if isinstance(sentence, Marked) and not values:
        return sentence
    values = {name: _as_value(value) for name, value in values.items()}
    marked = Marked(sentence.format(**values) if values else sentence)
    marked.id, marked.values = str.__str__(sentence), values
    return marked


def joined(separator: str, parts: Iterable[str | None]) -> str:
    """Those of Vouch's own sentences that are not empty, each to be translated by itself."""
    values = {f"part{n}": mark(part) for n, part in enumerate(filter(None, parts))}
    return mark(separator.join(f"{{{name}}}" for name in values), **values)


def translated(text: str | Exception) -> str:
    """Vouch's own text in the reader's language. What the catalogue lacks stays as it is."""
    marked = str(text)
    if not isinstance(marked, Marked):
        # The empty id holds the catalogue's header.
        return marked and tr(marked)
    values = {
        name: translated(value) if isinstance(value, Marked) else value
        for name, value in marked.values.items()
    }
    return marked.id and tr(marked.id, **values)


def to_json(text: object) -> Any:
    if not isinstance(text, Marked):
        return text
    return text.id and {"id": text.id, "values": {k: to_json(v) for k, v in text.values.items()}}


def from_json(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    return mark(stored["id"], **{name: from_json(each) for name, each in stored["values"].items()})


class _AsJson:
    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> "CoreSchema":
        from pydantic_core import core_schema  # The readers' process does without.

        return core_schema.no_info_plain_validator_function(
            from_json, serialization=core_schema.plain_serializer_function_ser_schema(to_json)
        )


StoredText = Annotated[str, _AsJson]
"""A model's field that keeps a marked sentence's id and values when it is stored."""


def _as_value(value: object) -> object:
    if isinstance(value, Exception):
        return mark(str(value))
    return value if isinstance(value, int | float) else str(value)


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
