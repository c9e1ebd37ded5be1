"""The errors that people read."""


class VouchError(Exception):
    """A problem whose message is meant for a person: it says what is wrong and what to do.

    The command line prints it without a traceback. It never holds a secret.
    """
