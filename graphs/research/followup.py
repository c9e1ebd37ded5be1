"""Follow-up questions without a model: when a message leans on the last, and what it then asks."""

import re

from graphs.memory import QUESTION_LENGTH, Memory
from graphs.words import keywords

_OPENER = re.compile(
    r"\W*(?:(?:ok|okay|thanks)\W+)?"
    r"(?:(?:and|but|also|so|then|same|what about|how about|what if|for|in)\b"
    r"|그럼|그러면|그리고|그건|그거|그것|그게|거기)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|that|this|they|them|their|those|these)\b|(?<!is )(?<!are )\bthere\b"
    r"|[은는]요?\W*$",
    re.IGNORECASE,
)
# A capitalised word, or several, that does not start a sentence.
_NAME = re.compile(r"(?<=[\w,] )(?!I\b)[A-Z][A-Za-z0-9+#]*(?: [A-Z][A-Za-z0-9+#]*)*")
_MOST_KEYWORDS = 3


def leans_back(text: str) -> bool:
    """Whether a message is too slight to be understood alone."""
    if len(text) > QUESTION_LENGTH:
        return False
    count = len(keywords(text))
    cued = bool(_OPENER.match(text) or _POINTS_BACK.search(text))
    return count == 0 or (cued and count <= _MOST_KEYWORDS)


def in_context(text: str, earlier: str) -> str:
    """After a question about Java, "And for Python?" is that question about Python."""
    old, new = _NAME.findall(earlier), _NAME.findall(text)
    if len(old) == len(new) == 1 and keywords(text) == keywords(new[0]):
        return _NAME.sub(new[0], earlier)
    # A long chain of follow-ups keeps its start, which names the topic.
    return f"{earlier[: max(QUESTION_LENGTH - len(text) - 1, 0)]} {text}".strip()


def standalone(text: str, memory: Memory) -> str:
    earlier = memory.last_asked
    return in_context(text, earlier.question) if earlier and leans_back(text) else text
