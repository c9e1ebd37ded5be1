"""When two spellings are the same word, or one is a slip for the other."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import OSA

from infra import limits
from infra.errors import VouchError
from infra.text import clean, korean

# The signs stay so that C, C++ and C# are three words.
_IGNORED = re.compile(r"[^\w+#]|_|^[+#]+")
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_ALIAS_SEPARATOR = re.compile(r"[,;|\n、，；]")
_PARTICLE = re.compile(f"(?:{korean.PARTICLES}|{korean.ENDINGS})$")
_MAX_PARTICLES = 2
# In letters, or in the jamo of Hangul. Shorter words are one slip away from too many others.
_ONE_SLIP_LENGTH = 6
_TWO_SLIPS_LENGTH = 12


def tidy(text: str) -> str:
    """One line, without invisible characters."""
    return " ".join(_INVISIBLE.sub("", clean(text)).split())


def key_of(text: str) -> str:
    """Case, width, spaces and punctuation do not make another word."""
    return _IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold().replace("&", "and"))


def checked_word(word: str) -> str:
    word = tidy(word)
    if len(word) > limits.TERM_LENGTH:
        raise VouchError("A word has at most {count} characters.", count=limits.TERM_LENGTH)
    if not key_of(word):
        raise VouchError("Give a word with a letter or a digit in it.")
    return word


def split_aliases(text: str) -> list[str]:
    return [alias for part in _ALIAS_SEPARATOR.split(text) if (alias := tidy(part))]


def distinct(aliases: Iterable[str], term: str) -> tuple[str, ...]:
    """The first spelling of each alias that is more than a respelling of the term."""
    firsts = {key_of(term): term}
    for alias in aliases:
        firsts.setdefault(key_of(alias), alias)
    return tuple(firsts.values())[1:]


def stems_of(text: str) -> Iterator[str]:
    """The text itself, then without Korean particles or an English plural or possessive."""
    yield text
    if ending := re.search(r"(?<=\w{3})(?:['’][sS]|(?<!s)s)$", text):
        yield text[: ending.start()]
    for _ in range(_MAX_PARTICLES):
        if not (particle := _PARTICLE.search(text, 1)):
            return
        text = text[: particle.start()]
        # One syllable and a particle are too often another word: 회 and 회의.
        if len(text) > 1:
            yield text


def letters_of(key: str) -> str:
    """Hangul as jamo, since a slip of the finger changes one of those."""
    return unicodedata.normalize("NFD", key)


def is_slip(letters: str, meant: str) -> bool:
    """People seldom mistype a first letter, and another number is another thing."""
    length = min(len(letters), len(meant))
    allowed = (length >= _ONE_SLIP_LENGTH) + (length >= _TWO_SLIPS_LENGTH)
    return (
        letters[:1] == meant[:1]
        and numbers_in(letters) == numbers_in(meant)
        and OSA.distance(letters, meant) <= allowed
    )


def numbers_in(text: str) -> list[str]:
    return re.findall(r"\d+", text)
