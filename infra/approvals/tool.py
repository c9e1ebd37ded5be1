"""The interface of anything that needs approval."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Protocol

from infra.approvals.types import ToolSpec
from infra.errors import VouchError
from infra.text.catalogue import mark


class ToolFailure(VouchError):
    """The tool could not do its job. A program that ends with an error is a result, not this."""


class OutcomeUnknown(ToolFailure):
    """The call was sent and no answer came, so it may have had its effect."""


class ToolChanged(ToolFailure):
    """An approval is for the tool as it was defined then."""

    def __init__(self) -> None:
        super().__init__(
            mark("The tool's definition has changed since it was asked for. Nothing ran.")
        )


class SignInNeeded(ToolFailure):
    """The server turned the call away unread, and would take it after a sign-in."""

    def __init__(self, server: str) -> None:
        super().__init__(
            "The server {server} wants a new sign-in, so nothing ran. Retry lets you sign in.",
            server=server,
        )


PROGRESS: ContextVar[Callable[[float], None] | None] = ContextVar("progress", default=None)
"""During a run, this takes the share of the work that is done, from 0 to 1."""


@dataclass(frozen=True)
class Output:
    """What a tool hands to the executor, which stores it as a `Result`."""

    text: str
    data: dict[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)
    ok: bool = True
    """False where the tool did its job, but what it ran ended with an error."""


class Tool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        """Only the executor calls this, with the approved text and the files named on the card."""
