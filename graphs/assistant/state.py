"""The state that a thread keeps. What is ephemeral lasts one step, so no turn inherits it."""

from typing import Annotated, NotRequired, TypedDict

from langgraph.channels import EphemeralValue

from graphs.citations import Evidence
from graphs.memory import Memory
from graphs.research.state import Attempt
from graphs.turn import Reply, Turn
from infra.conversations.files import File


class Input(TypedDict):
    turn: Turn
    memory: NotRequired[Memory]
    """Given only to rewind."""


class ThreadState(TypedDict, total=False):
    turn: Turn
    memory: Memory
    reply: Annotated[Reply | None, EphemeralValue]
    """Written by the last step, and dropped by the very step that stores the next turn."""

    question: str
    evidence: Annotated[list[Evidence], EphemeralValue]
    attempt: Annotated[Attempt, EphemeralValue]
    pasted: Annotated[str, EphemeralValue]
    lookup: Annotated[str, EphemeralValue]
    documentation: Annotated[list[Evidence], EphemeralValue]

    ending: Annotated[Reply, EphemeralValue]
    program: Annotated[str, EphemeralValue]
    program_files: Annotated[list[File], EphemeralValue]
