"""An admin's changes to the sources, each with its audit entry, for Slack and the terminal."""

from typing import Any

from bot.views.admin import indexing
from infra.conversations import audit
from infra.knowledge.sources import source_store
from infra.knowledge.sources.source_store import Source
from infra.postgres.database import Session

_ACTION = "source"


async def add(tx: Session, by: str, location: str, **options: Any) -> Source:
    """`options` are those of `source_store.add_source`."""
    source = await source_store.add_source(tx, location, **options)
    await audit.record(tx, "added", actor=by, action=_ACTION, text=indexing.grant(source))
    return source


async def remove(tx: Session, by: str, name: str) -> Source:
    source = await source_store.remove_source(tx, name)
    await audit.record(tx, "removed", actor=by, action=_ACTION, text=source.location)
    return source


async def confirm_removal(tx: Session, by: str, name: str) -> Source:
    source = await source_store.confirm_removal(tx, name)
    await audit.record(tx, "confirmed", actor=by, action=_ACTION, text=source.location)
    return source
