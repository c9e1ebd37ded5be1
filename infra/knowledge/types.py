"""What a search takes and returns. Light to import, and stored in checkpoints."""

import datetime
from collections.abc import Sequence
from typing import Protocol

from pydantic import BaseModel

SAVED_PREFIX = "saved-answer-"
# The id of the audience of all members.
MEMBERS_AUDIENCE = 0


def is_saved_answer(name: str) -> bool:
    """Whether that is the name of a saved answer's document, whose place is its question."""
    return name.startswith(SAVED_PREFIX) and name.removeprefix(SAVED_PREFIX).isdigit()


class Scope(BaseModel, frozen=True):
    """Which documents a conversation may see."""

    members: bool
    """False for guests, outsiders and externally shared channels, who see none."""
    channel: str | None = None
    """Adds the sources that are restricted to this channel."""
    person: str | None = None
    """Whose rights count in a mirror: the asker's in a direct message, or with None the whole
    company's."""
    preferred: tuple[int, ...] = ()
    """The ids of sources that lead here wherever they answer. It opens none of them."""


class Audience(BaseModel, frozen=True):
    """Who may see a source."""

    channels: tuple[str, ...] | None = None
    """None means all members."""
    mirror: bool = False


EVERYONE = Audience()
MIRROR = Audience(channels=(), mirror=True)
# A scope's person where outsiders are allowed to read. Nobody has this id, so no mirror admits it.
OUTSIDERS = "outsiders"


class Passage(BaseModel, frozen=True):
    id: str
    """Stands for this very text: a passage that is changed or removed loses its id for good."""
    source: str
    """The document's path inside its source, or its URL."""
    title: str
    place: str
    """The heading path, page, slide or sheet. May be empty."""
    link: str | None
    text: str
    """Markdown of at most `limits.PASSAGE_LENGTH` characters, led by its own heading if any."""
    score: float
    position: int = 0
    """Rises in reading order within a document."""
    document_id: int | None = None
    """Stays the same while the document is edited."""
    date: datetime.date | None = None
    """The date that the document states, or else that of its last change in its source."""
    is_chat: bool = False
    """People's messages, which a document outranks."""
    is_preferred: bool = False

    @property
    def body(self) -> str:
        """The text without that heading, for showing under a citation that already names it."""
        has_heading = self.place and self.text.startswith("## ")
        return self.text.partition("\n\n")[2] if has_heading else self.text


class Findings(BaseModel, frozen=True):
    passages: list[Passage]
    """Best first."""
    answerable: bool
    """The local grader's verdict."""
    is_near: bool = False
    """The best passage is worth showing, though it may not answer."""
    is_partial: bool = False
    """An index was down or being built, so what was not found may be there all the same."""


class Searcher(Protocol):
    async def search(
        self, query: str, scope: Scope, limit: int = 4, besides: Sequence[Passage] = ()
    ) -> Findings:
        """`besides` are ranked with the documents, though they are in no index."""
