"""What a click or a form changes: who may do it, and the transaction that stores it."""


class TooLate(Exception):
    """Someone else was quicker. The message is mrkdwn, and says what really happened."""
