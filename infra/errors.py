"""The errors that people read."""

from infra.text.catalogue import mark


class VouchError(Exception):
    """A problem whose message is meant for a person: it says what is wrong and what to do.

    The command line prints it without a traceback. It never holds a secret.
    """

    def __init__(self, sentence: str, /, **values: object) -> None:
        super().__init__(mark(sentence, **values))
