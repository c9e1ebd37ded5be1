"""One version of the glossary in memory: look up a word, or find the terms in a text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from infra.glossary.spelling import is_slip, key_of, letters_of, stems_of
from infra.glossary.types import Entry

SlipTest = Callable[[str], bool]

# Scripts are apart, so that PTO is found in PTO신청.
_WORD = re.compile(r"[가-힣]+|[^\W_가-힣]+[+#]*")
_JOINER = re.compile(r"[ \t\n._/&'’()-]{0,3}")
_MAX_WORDS = 10
# A word that more forms share says too little about which is meant.
_MAX_NEAR_FORMS = 50
# Acronyms that spell one of these count only when written as the glossary writes them.
_EVERYDAY = frozenset(
    re.findall(
        r"\w+",
        """a am an and any are as at be but by can did do for get go had has he her him his how i if
        in is it let may me my new no not now of on one or our out per see she so the to up us use
        was way we who why will you""",
    )
)


@dataclass(frozen=True)
class Form:
    """A standard term or one of its aliases."""

    text: str
    entry: Entry


@dataclass(frozen=True)
class Mention:
    start: int
    text: str
    """As written, without a particle or a plural."""
    form: Form

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Lexicon:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._by_key = {key_of(text): Form(text, e) for e in entries for text in e.forms}
        self.forms = list(self._by_key.values())
        self._longest_key = max(map(len, self._by_key), default=0)
        self._by_initial: dict[str, dict[str, Form]] = defaultdict(dict)
        self._by_word: dict[str, list[Form]] = defaultdict(list)
        for key, form in self._by_key.items():
            letters = letters_of(key)
            self._by_initial[letters[:1]][letters] = form
            if len(words := form.text.lower().split()) > 1:
                for word in set(words) - _EVERYDAY:
                    self._by_word[word].append(form)

    def exact(self, word: str) -> Form | None:
        return self._by_key.get(key_of(word))

    def lookup(self, word: str) -> Form | None:
        return next(filter(None, map(self.exact, stems_of(word))), None)

    def slips(self, word: str) -> list[Form]:
        """The forms for which this may be a typing mistake."""
        letters = letters_of(key_of(word))
        forms = self._by_initial.get(letters[:1], {})
        near = process.extract(letters, forms.keys(), scorer=OSA.distance, score_cutoff=2)
        return [forms[meant] for meant, _, _ in near if is_slip(letters, meant)]

    def mentions(self, text: str, may_be_slip: SlipTest | None = None) -> list[Mention]:
        """Left to right, the longest first, so that unpaid leave is not taken for leave."""
        found: list[Mention] = []
        for start, phrases in self._phrases(text):
            if found and start < found[-1].end:
                continue
            for phrase in phrases:
                if mention := self._mention(start, phrase, may_be_slip):
                    found.append(mention)
                    break
        return found

    def near_phrases(self, text: str) -> Iterator[tuple[int, str, list[Form]]]:
        """Runs of two or three words, each with the forms that have one of its words."""
        for start, phrases in self._phrases(text):
            for phrase in phrases:
                words = phrase.lower().split()
                if len(words) in (2, 3) and _EVERYDAY.isdisjoint(words):
                    forms = [f for word in words for f in self._by_word.get(word, ())]
                    # Part of a term is something broader: not every leave is sick leave.
                    forms = [f for f in forms if key_of(phrase) not in key_of(f.text)]
                    if 0 < len(forms) <= _MAX_NEAR_FORMS:
                        yield start, phrase, forms

    def internal_names_in(self, text: str) -> list[str]:
        """A warning errs on the side of caution: inside a longer term or a Korean compound too."""
        names: dict[str, str] = {}
        text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", text)
        for start, phrases in self._phrases(text):
            for phrase in phrases:
                syllables = len(phrase) - len(re.sub("[가-힣]+$", "", phrase))
                cuts = range(min(syllables, len(phrase) - 2, self._longest_key), -1, -1)
                for cut in cuts or [0]:
                    mention = self._mention(start, phrase[: len(phrase) - cut])
                    if mention and mention.form.entry.internal:
                        names.setdefault(mention.form.entry.term, mention.form.text)
        return list(names.values())

    def _phrases(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """From each word, the runs of words that could be a term, the longest first."""
        words = list(_WORD.finditer(text))
        for index, first in enumerate(words):
            phrases = [first[0]]
            letters = len(first[0])
            for before, word in pairwise(words[index : index + _MAX_WORDS]):
                if letters > self._longest_key or not _JOINER.fullmatch(
                    text, before.end(), word.start()
                ):
                    break
                phrases.append(text[first.start() : word.end()])
                letters += len(word[0])
            yield first.start(), phrases[::-1]

    def _mention(
        self, start: int, phrase: str, may_be_slip: SlipTest | None = None
    ) -> Mention | None:
        stems = list(stems_of(phrase))
        for stem in stems:
            if (form := self.exact(stem)) and not _is_coincidence(stem, form.text):
                return Mention(start, stem, form)
        if may_be_slip is None:
            return None
        for stem in stems:
            # With a word more, the slip would be "a" or "I", and the term is there without it.
            forms = [f for f in self.slips(stem) if len(stem.split()) <= len(f.text.split())]
            if len({form.entry.term for form in forms}) == 1 and may_be_slip(stem):
                return Mention(start, stem, forms[0])
        return None


def _is_coincidence(written: str, form: str) -> bool:
    """In running text, "it" is not IT, and "a to" is not ATO."""
    words = written.lower().split()
    is_respaced = len(words) > len(_WORD.findall(form))
    is_everyday = _EVERYDAY.issuperset(words) and len(words) == 1
    return written != form and (is_everyday or (is_respaced and words[0] in _EVERYDAY))
