"""The types that checkpoints may hold.

They are stored by module and name. One that moves or is renamed needs a line in `_EARLIER_NAMES`,
and a new field needs a default. Types nested inside these are stored as plain data.
"""

from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import EXT_PYDANTIC_V2, JsonPlusSerializer
from pydantic import BaseModel

from graphs.state.evidence import Evidence
from graphs.state.memory import Artifacts, Memory
from graphs.state.turn import Reply, Turn
from graphs.state.working import Decided
from infra.approvals.types import Request
from infra.conversations.files import File

_TYPES = (Turn, Reply, Memory, Artifacts, Request, Decided, Evidence, File)
# None stands for a type that is gone, and whose values nothing reads any more.
_EARLIER_NAMES: dict[tuple[str, str], type[BaseModel] | None] = {
    ("graphs.citations", "Evidence"): Evidence,
    ("graphs.code.state", "Solution"): None,
    ("graphs.memory", "Memory"): Memory,
    ("graphs.research.state", "Attempt"): None,
    ("graphs.research.state", "Check"): None,
    ("graphs.turn", "Reply"): Reply,
    ("graphs.turn", "Turn"): Turn,
    ("graphs.work", "Card"): Decided,
}


class _Serializer(JsonPlusSerializer):
    """Leaves out the text of other people's messages, which a resume reads from Slack again."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return super().dumps_typed(_without_messages(obj))


def _without_messages(value: Any) -> Any:
    if isinstance(value, Evidence) and value.kind == "message":
        return value.model_copy(update={"text": ""})
    return [*map(_without_messages, value)] if type(value) is list else value


def serializer() -> JsonPlusSerializer:
    strict = JsonPlusSerializer(allowed_msgpack_modules=_TYPES)

    def unpack(code: int, data: bytes) -> Any:
        if code == EXT_PYDANTIC_V2:
            module, name, fields, *_ = ormsgpack.unpackb(
                data, ext_hook=unpack, option=ormsgpack.OPT_NON_STR_KEYS
            )
            if (module, name) in _EARLIER_NAMES:
                now = _EARLIER_NAMES[module, name]
                return now and now(**fields)
        return strict.loads_typed(("msgpack", ormsgpack.packb(ormsgpack.Ext(code, data))))

    return _Serializer(allowed_msgpack_modules=_TYPES, __unpack_ext_hook__=unpack)
