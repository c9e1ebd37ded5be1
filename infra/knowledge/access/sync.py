"""One sync of a mirror's rights. It has its own lock and times, so a long reading delays none."""

from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime, timedelta

from infra.knowledge.access import groups, people, readers
from infra.knowledge.report import unwatched
from infra.knowledge.sources import connectors
from infra.knowledge.sources.changes import Listing
from infra.knowledge.sources.connectors.service import listing_failures
from infra.knowledge.sources.rights import Group, Items, ReaderSets
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.knowledge.store import state
from infra.postgres.database import Queries
from infra.text.catalogue import mark

# This leaves five minutes for the sync itself, of the fifteen within which a change counts.
EVERY = timedelta(minutes=10)
GRACE = timedelta(days=1)
NO_EMAILS = mark(
    "Slack gives Vouch no email addresses, so nobody can be matched to their account in Drive or "
    "Confluence, and mirroring those is off. Add the scope users:read.email to the Slack app, and "
    "reinstall it."
)


async def sync_rights(db: Queries, source_id: int, listing: Listing) -> None:
    """Raises SourceUnavailable, once it has stored what it had learnt by then."""
    service, address = connectors.split(listing.location)
    assert service
    assert service.rights
    async with state.turn(db, f"knowledge:rights:{source_id}", unwatched) as session:
        began = await session.value(
            """UPDATE knowledge_sources SET rights_due_at = now() + %s
               WHERE id = %s AND mirror RETURNING now()""",
            [EVERY, source_id],
        )
        if not began:
            return
        recent = await groups.recent_accounts(session)
        listing = replace(listing, location=address, recent_accounts=recent)
        await service.require_allowed(listing)
        items: Mapping[str, ReaderSets] | None = None
        found: dict[str, Group] = {}
        try:
            with listing_failures(service.name):
                async with aclosing(service.rights(listing)) as events:
                    async for event in events:
                        if isinstance(event, Items):
                            items = event.readers
                        else:
                            found[event.principal] = event
        except SourceUnavailable as error:
            items = {} if isinstance(error, SourceGone) else items
            await _store(session, source_id, items, found, began)
            raise
        await _store(session, source_id, items, found, began)
        with listing_failures("Slack"):
            await people.list_all(session, listing.settings)
        is_off = service.matches_by_email and not await people.has_emails(session)
        await session.execute(
            "UPDATE knowledge_sources SET rights_until = %s WHERE id = %s AND mirror",
            [began if is_off else began + EVERY + GRACE, source_id],
        )
        if is_off:
            raise SourceUnavailable(NO_EMAILS)


async def claim_due(transaction: Queries) -> list[int]:
    """The mirrors whose time has come. The caller queues their syncs in the same transaction."""
    return await transaction.values(
        """UPDATE knowledge_sources SET rights_due_at = now() + %s
           WHERE id IN (SELECT id FROM knowledge_sources WHERE mirror AND rights_due_at <= now()
                        FOR NO KEY UPDATE SKIP LOCKED) RETURNING id""",
        [EVERY],
    )


async def _store(
    db: Queries,
    source_id: int,
    items: Mapping[str, ReaderSets] | None,
    found: Mapping[str, Group],
    began: datetime,
) -> None:
    async with db.transaction() as transaction:
        await state.lock_index(transaction)
        query = "SELECT mirror FROM knowledge_sources WHERE id = %s"
        if items is not None and await transaction.value(query, [source_id]):
            await groups.store(transaction, found.values(), began)
            await readers.store(transaction, source_id, items)
