"""The types that checkpoints may hold.

They are stored by module and name, so moving one, or adding a field without a default, strands the
threads that hold it. Types nested inside these are stored as plain data, and are free to move.
"""

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from graphs.citations import Evidence
from graphs.code.state import Solution
from graphs.memory import Memory
from graphs.research.state import Attempt, Check
from graphs.turn import Reply, Turn
from graphs.work import Card
from infra.approvals.types import Request

_BETWEEN_TURNS = (Turn, Reply, Memory)
_WITHIN_A_TURN = (Request, Card, Evidence, Attempt, Check, Solution)


def serializer() -> JsonPlusSerializer:
    return JsonPlusSerializer(allowed_msgpack_modules=[*_BETWEEN_TURNS, *_WITHIN_A_TURN])
