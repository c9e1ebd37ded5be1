"""An admin's changes to the sources, each with its audit entry, for Slack and the terminal."""

from dataclasses import dataclass

from bot.changes.source_options import SourceOptions
from bot.views.admin import indexing
from infra.config.settings import Settings
from infra.conversations import audit
from infra.errors import VouchError
from infra.knowledge.sources import source_store, syncs
from infra.knowledge.sources.connectors import needs_audience
from infra.knowledge.sources.source_store import Source
from infra.knowledge.store import withholding
from infra.knowledge.store.state import lock_index
from infra.postgres.database import Session
from infra.text.catalogue import mark

SETTING = "VOUCH_SOURCES"
SETTLED = mark("That was settled or changed meanwhile. /vouch sources shows how it stands.")
_ACTION = "source"


class AudienceNeeded(VouchError):
    """Slack asks for one instead, so this is read in a terminal only."""

    def __init__(self, source: Source) -> None:
        super().__init__(
            "{location} is read with a credential, so it has no default audience.",
            location=source.location,
        )
        self.source = source


@dataclass(frozen=True)
class Added:
    source: Source
    lost_by: list[str]
    """The channels that it was kept to before, and that no longer have it."""

    @property
    def remarks(self) -> list[str]:
        """What whoever added it must know, as plain lines."""
        losing = [indexing.losing(self.lost_by)] if self.lost_by else []
        return [*losing, *indexing.caveats(self.source)]


async def add(
    tx: Session, settings: Settings, by: str, options: SourceOptions, *, guarded: bool
) -> Added:
    """Add a source or change it. An error leaves the transaction to be rolled back."""
    await lock_index(tx)
    before = {each.id: each.channels for each in await source_store.list_sources(tx)}
    source = await source_store.add_source(
        tx,
        options.location,
        audience=options.audience,
        base_url=options.base_url,
        every=options.every,
        guarded=guarded,
        by_setting=by == SETTING,
    )
    if needs_audience(settings, source.location) and not source.audience_stated:
        raise AudienceNeeded(source)
    await syncs.follow_setting(tx, settings)
    await audit.record(tx, "added", actor=by, action=_ACTION, text=indexing.grant(source))
    had = before.get(source.id) or ()
    return Added(source, [id for id in had if source.channels and id not in source.channels])


async def confirm_audience(tx: Session, by: str, source: Source) -> None:
    """`source` is as they were shown it. If it has changed since, nothing is confirmed."""
    if not await withholding.confirm(tx, source.id, source.doubted_at):
        raise VouchError(SETTLED)
    await audit.record(tx, "confirmed", actor=by, action=_ACTION, text=indexing.grant(source))


async def remove(tx: Session, by: str, name: str) -> Source:
    source = await source_store.remove_source(tx, name)
    await audit.record(tx, "removed", actor=by, action=_ACTION, text=source.location)
    return source


async def confirm_removal(tx: Session, by: str, name: str) -> Source:
    source = await source_store.confirm_removal(tx, name)
    await audit.record(tx, "confirmed", actor=by, action=_ACTION, text=source.location)
    return source
