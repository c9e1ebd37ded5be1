"""The types that checkpoints may hold.

They are stored by module and name, so moving one, or adding a field without a default, strands the
threads that hold it. Types nested inside these are stored as plain data, and are free to move.
"""

from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphs.citations import Evidence
from graphs.code.state import Solution
from graphs.memory import Memory
from graphs.research.state import Attempt, Check
from graphs.turn import Reply, Turn
from graphs.work import Card
from infra.approvals.types import Request
from infra.conversations.files import File

_BETWEEN_TURNS = (Turn, Reply, Memory)
_WITHIN_A_TURN = (Request, Card, Evidence, Attempt, Check, Solution, File)


class _Serializer(JsonPlusSerializer):
    """Leaves out the text of other people's messages, which a resume reads from Slack again."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return super().dumps_typed(_without_messages(obj))


def _without_messages(value: Any) -> Any:
    if isinstance(value, Evidence) and value.kind == "message":
        return value.model_copy(update={"text": ""})
    return [*map(_without_messages, value)] if type(value) is list else value


def serializer() -> JsonPlusSerializer:
    return _Serializer(allowed_msgpack_modules=[*_BETWEEN_TURNS, *_WITHIN_A_TURN])
