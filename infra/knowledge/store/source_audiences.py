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
            """UPDATE knowledge_sources SET channels = %(channels)s
               WHERE id = %(id)s AND channels IS DISTINCT FROM %(channels)s RETURNING location""",
            {"id": source_id, "channels": channels_of(audience)},
        )
        for location in changed:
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
