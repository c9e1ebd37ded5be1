"""The two ways in which the local Slack says no."""

from infra.errors import VouchError


class ApiError(Exception):
    """Answered to the app as ok: false."""

    def __init__(self, code: str, *details: str) -> None:
        super().__init__(code, *details)
        self.code = code
        self.details = details


class Impossible(VouchError):
    """A person could not do this in Slack's own client."""
