"""Hold what a turn has read against what its conversation may see now."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from graphs.evidence.thread import refreshed
from graphs.state.context import RunContext
from graphs.state.evidence import Evidence
from graphs.state.memory import Memory
from graphs.state.turn import Turn
from infra.knowledge.store.references import MEMBERS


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
    scope = context.access.scope
    current = [item for item in await _identified(sources, context) if item]
    held = {*documents, *(memory.documents or ()), *(r for s in current for r in s.references)}
    if memory.is_unaccounted and turn.scope.members:
        # A turn that 0.1.0 began has seen those replies, whatever they drew on.
        documents, held = {*documents, MEMBERS}, held | {MEMBERS}
    lost = await context.access.lost(held)

    if lost.intersection(memory.documents or ()) or (memory.is_unaccounted and not scope.members):
        memory = memory.emptied()
    elif memory.is_unaccounted:
        memory = memory.without_replies()
    current = [item for item in current if lost.isdisjoint(item.references)]
    intact = len(current) == len(sources) and lost.isdisjoint(documents)
    if lost.intersection(turn.documents):
        turn = turn.model_copy(update={"answers": "", "documents": []})
    memory = memory.without_files(context.thread.deleted)
    return Screened(turn.model_copy(update={"scope": scope}), memory, current, intact)


async def _identified(sources: Sequence[Evidence], context: RunContext) -> list[Evidence | None]:
    """Fill in what a checkpoint lacks: a message's text, or from 0.1.0, a document's id."""
    unknown = [item for item in sources if item.kind == "document" and item.passage_ids is None]
    ids: dict[Evidence, int | None] = {}
    if unknown:
        found = await context.access.identify([(item.name, item.text) for item in unknown])
        ids = dict(zip(unknown, found, strict=True))

    messages = [*context.thread.messages]
    blank = [item for item in sources if item.kind == "message" and not item.text]
    if context.read_channel and not all(refreshed(item, messages) for item in blank):
        messages += await context.read_channel()

    def identified(item: Evidence) -> Evidence | None:
        if item not in ids:
            return refreshed(item, messages) if item in blank else item
        return None if ids[item] is None else item.model_copy(update={"document_id": ids[item]})

    return [identified(item) for item in sources]
