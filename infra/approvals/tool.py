"""The interface of anything that needs approval."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from infra.approvals.types import ToolSpec
from infra.errors import VouchError


class ToolFailure(VouchError):
    """The tool could not do its job. A program that ends with an error is a result, not this."""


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
