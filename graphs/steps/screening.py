"""Hold what a turn has read against what its conversation may see now."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from graphs.citations import Evidence
from graphs.material.evidence import refreshed
from graphs.memory import Memory
from graphs.turn import RunContext, Turn
from infra.knowledge.search.access import MEMBERS


@dataclass(frozen=True)
class Screened:
    turn: Turn
    """With the scope as it is now."""
    memory: Memory
    sources: list[Evidence]
    """Those that may still be used."""
    intact: bool
    """False if anything that the turn has written so far may draw on what is lost."""


async def screen(
    turn: Turn,
    memory: Memory,
    context: RunContext,
    sources: Sequence[Evidence] = (),
    documents: Collection[str] = (),
) -> Screened:
    """`sources` are in hand, and `documents` refers to all that the turn has seen."""
    scope = context.access.scope if context.access else turn.scope
    current = [item for item in await _identified(sources, context) if item]
    held = {*documents, *(memory.documents or ()), *(r for s in current for r in s.references)}
    if memory.is_unaccounted and turn.scope.members:
        # A turn that 0.1.0 began has seen those replies, whatever they drew on.
        documents, held = {*documents, MEMBERS}, held | {MEMBERS}
    lost = await context.access.lost(held) if context.access else set() if scope.members else held

    if lost.intersection(memory.documents or ()) or (memory.is_unaccounted and not scope.members):
        memory = memory.emptied()
    elif memory.is_unaccounted and context.access:
        memory = memory.without_replies()
    current = [item for item in current if lost.isdisjoint(item.references)]
    intact = len(current) == len(sources) and lost.isdisjoint(documents)
    if lost.intersection(turn.documents):
        turn = turn.model_copy(update={"answers": "", "documents": []})
    memory = memory.without_files(context.material.deleted)
    return Screened(turn.model_copy(update={"scope": scope}), memory, current, intact)


async def _identified(sources: Sequence[Evidence], context: RunContext) -> list[Evidence | None]:
    """Fill in what a checkpoint lacks: a message's text, or from 0.1.0, a document's id."""
    unknown = [item for item in sources if item.kind == "document" and item.passage_ids is None]
    ids: dict[Evidence, int | None] = {}
    if unknown and context.access:
        found = await context.access.identify([(item.name, item.text) for item in unknown])
        ids = dict(zip(unknown, found, strict=True))

    def identified(item: Evidence) -> Evidence | None:
        if item not in ids:
            return item if item.text else refreshed(item, context.material)
        return None if ids[item] is None else item.model_copy(update={"document_id": ids[item]})

    return [identified(item) for item in sources]
