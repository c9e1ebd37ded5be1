"""Text as it crosses the border: decoded, storable, and in a known language."""

import re
import unicodedata
from typing import Any, Literal

Language = Literal["en", "ko"]

_HANGUL = re.compile("[가-힣ㄱ-ㆎ]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ASKING = re.compile(
    r"""[?？] | ``` | \bplease\b
      | (?:^|[.!,]\s) \W{0,3} (?:(?:and|but|so|also|now|ok)\s)?
        (?: who|what|when|where|which|why|how|whats|tell|show|give|find|search|look|explain|list
          | run|write|make|plot|i\s(?:want|need)|is|are|do|does|did|can|could|should )\b
      | (?:까요?|나요|가요|[을할]래요?|[줘봐]요?|주세요|뭐야|뭐예요|얼마|어때요?|[은는]요)
        \W{0,5}$""",
    re.IGNORECASE | re.VERBOSE,
)


def storable(text: str) -> str:
    """Drop what Postgres and JSON cannot hold, and change nothing else, not even its type."""
    kept = _SURROGATE.sub("\ufffd", text.replace("\0", ""))
    return text if kept == text else kept


def storable_json(value: Any) -> Any:
    """JSON can spell a NUL as an escape, so its strings are cleaned after parsing."""
    match value:
        case str():
            return storable(value)
        case dict():
            return {storable(key): storable_json(item) for key, item in value.items()}
        case list():
            return [storable_json(item) for item in value]
    return value


def clean(text: str) -> str:
    """Storable prose: composed Hangul and Unix line ends. Code keeps to `storable`."""
    return unicodedata.normalize("NFC", re.sub("\r\n?", "\n", storable(text)))


def language_of(text: str) -> Language:
    """Korean often borrows English terms, so a tenth of Hangul letters is enough."""
    letters = sum(character.isalpha() for character in text)
    return "ko" if len(_HANGUL.findall(text)) * 10 > letters else "en"


def looks_like_a_question(text: str) -> bool:
    """A question or a request, as opposed to a remark."""
    return bool(_ASKING.search(text))


def shorten(text: str, length: int) -> str:
    """Cut a preview, visibly."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
