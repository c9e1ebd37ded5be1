"""Follow-up questions without a model: when a message leans on the last, and what it then asks."""

import re

from graphs.memory import TOPIC_LENGTH, Exchange, Memory
from infra.text.terms import keywords

_OPENER = re.compile(
    r"\W*(?:(?:ok|okay|thanks)\W+)?"
    r"(?:(?:and|but|also|so|then|same|what about|how about|what if|for|in|(?:are there )?any)\b"
    r"|그럼|그러면|그리고|그건|그거|그것|그게|거기)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|this|they|them|their|those|these)\b|(?<!is )(?<!are )\bthere\b"
    r"|[은는]요?\W{0,3}$",
    re.IGNORECASE,
)
# A capitalised word, or several, that does not start a sentence.
_NAME = re.compile(r"(?<=[\w,] )(?!I\b)[A-Z][A-Za-z0-9+#]*(?: [A-Z][A-Za-z0-9+#]*)*")
_MOST_KEYWORDS = 3


def leans_back(text: str) -> bool:
    """Whether a message is too slight to be understood alone."""
    if len(text) > TOPIC_LENGTH:
        return False
    words, names = keywords(text), keywords(" ".join(_NAME.findall(text)))
    if names and words > names:
        return False
    cued = bool(_OPENER.match(text) or _POINTS_BACK.search(text))
    return not words or (cued and len(words) <= _MOST_KEYWORDS)


def topic_of(earlier: Exchange) -> str:
    """The earlier question, less any follow-up joined to it: they must not pile up."""
    return earlier.question.removesuffix(f" {earlier.message}")


def change_of_subject(text: str, topic: str) -> tuple[str, str] | None:
    """The topic's one name, and the term that is all that the message adds."""
    old, words = _NAME.findall(topic), keywords(text)
    terms = [*_NAME.findall(text), *re.findall(r"[\w+#]+", text)]
    new = next((term for term in terms if keywords(term) == words), None)
    return (old[0], new) if words and new and len(old) == 1 else None


def in_context(text: str, topic: str) -> str:
    """After a question about Java, "And for Python?" is that question about Python."""
    change = change_of_subject(text, topic)
    if change and change[1][0].isupper():
        return topic.replace(*change)
    return f"{topic} {text}"


def standalone(text: str, memory: Memory) -> str:
    earlier = memory.last_asked
    return in_context(text, topic_of(earlier)) if earlier and leans_back(text) else text
