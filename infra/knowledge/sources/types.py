"""What a listing leaves out, and why it may fail."""

from dataclasses import dataclass

from infra.errors import VouchError


@dataclass(frozen=True)
class Skipped:
    name: str
    """A file or page. One that ends in a slash stands for everything under it."""
    reason: str
    keep: bool = False
    """The trouble may pass, so documents that were indexed before should stay."""

    def covers(self, name: str) -> bool:
        """Whether an old document that this run did not list should stay."""
        is_under = self.name.endswith("/") and name.startswith(self.name)
        return self.keep and (name == self.name or is_under)


class SourceUnavailable(VouchError):
    """The source cannot be listed at all. Its documents should stay."""


class SourceClosed(SourceUnavailable):
    """The source seems deleted or closed, and may come back. Its documents are withheld."""


class SourceGone(SourceUnavailable):
    """The source itself is deleted, or closed to Vouch's account. Its documents must go."""
