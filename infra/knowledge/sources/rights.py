"""What a service says about who may open its documents.

A principal is a string that stands for some people. A group is a principal that holds others, and
so is an account: it holds the names that its owner goes by.
"""

import datetime
from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from infra.knowledge.sources.changes import Listing

# The database's `principals_of` gives these to a conversation, in the same spelling.
ANYONE = "anyone"


def named(name: str) -> str:
    """Whoever has that email in Slack, or was matched to that name by an admin."""
    return f"name:{name.lower()}"


def at_domain(domain: str) -> str:
    """Whoever has an email there."""
    return f"domain:{domain.lower()}"


def slack_user(id: str) -> str:
    return f"slack:{id}"


def in_channel(id: str) -> str:
    """Whatever is said in that channel itself."""
    return f"channel:{id}"


def members_of(channel: str) -> str:
    return f"slack-members:{channel}"


ReaderSets = frozenset[frozenset[str]]
"""Each of the sets must admit a person, and any one principal in a set does."""


@dataclass(frozen=True)
class Items:
    """All of a source's readers. A document has those of the item that its id begins with, up to
    a slash or a colon. One whose item is not here has none.
    """

    readers: Mapping[str, ReaderSets]


@dataclass(frozen=True)
class Group:
    principal: str
    label: str
    """What an admin knows it as."""
    members: frozenset[str] | None
    """None where the service does not tell, which admits nobody."""
    kind: Literal["account", "group", "default"] = "group"
    """Newcomers to the company join a default group unasked."""
    expires: datetime.datetime | None = None

    @classmethod
    def account(cls, principal: str, label: str, *names: str | None) -> Self:
        """With no names, it is closed."""
        return cls(principal, label, frozenset(map(named, filter(None, names))), "account")


Rights = Callable[[Listing], AsyncGenerator[Items | Group]]
"""Yields `Items` once, then each group that they lead to. It fetches no content."""
