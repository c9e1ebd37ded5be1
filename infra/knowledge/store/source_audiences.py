"""Changes to a source's audience, and to the places that it binds."""

from typing import LiteralString

from infra.knowledge.store import audiences
from infra.knowledge.store.state import lock_index
from infra.knowledge.types import Audience
from infra.postgres.database import Queries
from infra.text import storable


def channels_of(audience: Audience | None) -> list[str] | None:
    return None if audience is None or audience.channels is None else list(audience.channels)


async def set_audience(db: Queries, source_id: int, audience: Audience) -> bool:
    """Say whether it changed. If so, the caller raises the version."""
    async with db.transaction() as transaction:
        await lock_index(transaction)
        changed = await transaction.values(
            """UPDATE knowledge_sources
               SET channels = %(channels)s, mirror = %(mirror)s, rights_due_at = now(),
                   rights_until = CASE WHEN %(mirror)s THEN now() + interval '1 day' END,
                   own_readers = CASE WHEN NOT %(mirror)s THEN own_readers END
               WHERE id = %(id)s AND (channels, mirror) IS DISTINCT FROM (%(channels)s, %(mirror)s)
               RETURNING location""",
            {"id": source_id, "channels": channels_of(audience), "mirror": audience.mirror},
        )
        for location in changed:
            await transaction.execute(
                "DELETE FROM knowledge_items WHERE source_id = %s", [source_id]
            )
            # A saved answer has no location, and so holds no other source's documents.
            await audiences.decide_again(transaction, None if location else source_id)
    return bool(changed)


async def add_extent(db: Queries, source_id: int, address: str) -> None:
    """Note a place that the source covers. It is never forgotten, as documents may linger there."""
    values = {"id": source_id, "address": storable(address)}
    is_new: LiteralString = "id = %(id)s AND NOT %(address)s = ANY(extents)"
    if not await db.value(f"SELECT true FROM knowledge_sources WHERE {is_new}", values):
        return
    async with db.transaction() as transaction:
        await lock_index(transaction)
        if await transaction.value(
            f"""UPDATE knowledge_sources SET extents = extents || %(address)s::text WHERE {is_new}
                RETURNING channels IS NOT NULL""",
            values,
        ):
            await audiences.decide_again(transaction)
