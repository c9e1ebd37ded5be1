"""Lets a test name one of the product's messages, so that rewording it breaks no test."""

import re

from graphs.text.phrases import Phrase


def words(message):
    """Its longest stretch with no blank to fill in and no markup, to look for in a reply."""
    template = message.value if isinstance(message, Phrase) else message
    return max(re.split(r"\{[^}]*\}|[*_`]", template), key=len).strip()
