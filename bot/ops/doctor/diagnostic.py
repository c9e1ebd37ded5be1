"""What a check is. It describes what it found, or raises."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from infra.config.settings import Settings


class NotChecked(Exception):
    """Another finding has to be mended first."""


@dataclass(frozen=True)
class Diagnostic:
    subject: str
    run: Callable[[Settings], Awaitable[str]]
    variables: tuple[str, ...]
