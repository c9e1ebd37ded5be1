"""A seeded handbook of any size, and questions about it that can be told apart."""

import itertools
import random
import re
from pathlib import Path

SECTIONS_PER_FILE = 50
SECRET = "Bluebell"
SECRET_DOCUMENT = f"# Merger\n\nThe codename of the merger is {SECRET}.\n"
_SENTENCES, _WORDS = 7, 12
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_VOCABULARY = ["".join(parts) for parts in itertools.product(_SYLLABLES, _SYLLABLES, "lmnr")]
_TAG = re.compile(r"\bq\d{7}\b")
_numbers = itertools.count()


def write_handbook(folder: Path, passages: int) -> None:
    """Each section is about 600 characters, and makes one passage."""
    folder.mkdir()
    for first in range(0, passages, SECTIONS_PER_FILE):
        numbers = range(first, min(first + SECTIONS_PER_FILE, passages))
        (folder / f"part-{first}.md").write_text("".join(map(section, numbers)))


def section(number: int) -> str:
    dice = random.Random(number)
    sentences = (" ".join(dice.choices(_VOCABULARY, k=_WORDS)) for _ in range(_SENTENCES))
    return f"## Rule {number}\n\n{' '.join(f'{each.capitalize()}.' for each in sentences)}\n\n"


def new_tag() -> str:
    """The scripted model repeats a question's tag in its answer and in its search query."""
    return f"q{next(_numbers):07}"


def tag_in(text: str) -> str | None:
    found = _TAG.search(text)
    return found[0] if found else None


def about_documents(tag: str) -> str:
    rule = int(tag[1:]) % SECTIONS_PER_FILE
    return f"What does rule {rule} say about {section(rule).split()[4]}? {tag}"


def about_the_web(tag: str) -> str:
    return f"Which harbour hosts the 2031 regatta? {tag}"


def about_the_secret(tag: str) -> str:
    """The documents answer half of it, so a card opens while the thread holds their text."""
    return f"What is the codename of the merger, and when is it due? {tag}"


def to_run_slow_code(tag: str) -> str:
    return f"Run this:\n```import time; time.sleep(4); print('{tag}')```"


def to_run_code(tag: str) -> str:
    return f"Run this:\n```print('{tag}')```"


def for_a_ticket(tag: str) -> str:
    return f"Open a ticket for the printer. {tag}"


def to_close(tag: str, *tickets: int) -> str:
    return f"Close the tickets {' '.join(f'#{each}' for each in tickets)}. {tag}"
