"""VOUCH_SOURCES. Only a change to it changes a source, so a restart undoes no admin's work."""

import os
from dataclasses import replace

from bot.changes import sources
from bot.changes.source_options import SourceOptions, parse
from bot.changes.sources import SETTING, AudienceNeeded
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources import source_store, syncs
from infra.knowledge.sources.location import absolute_path
from infra.knowledge.store import configured, withholding
from infra.knowledge.store.state import lock_index
from infra.postgres.database import Queries, Session


def options_of(entry: str) -> SourceOptions:
    """A folder's own name may end in what looks like an option."""
    is_path = os.path.lexists(absolute_path(entry))
    return SourceOptions(entry) if is_path else parse(entry)


async def apply_setting(db: Queries, settings: Settings, *, is_whole: bool) -> list[str]:
    """Gives the locations that it names in vain, since somebody has removed them.

    With `is_whole`, a source that only the setting had added goes when the setting lacks it.
    """
    async with db.transaction() as tx:
        await lock_index(tx)
        before = await configured.entries(tx)
        try:
            named = [await _apply(tx, settings, entry, before) for entry in settings.sources]
        except AudienceNeeded as error:
            raise VouchError(
                f"{SETTING}: {error} Write who may see it after its address and a space: "
                "everyone, mirror, or channel ids such as C012ABCDE."
            ) from None
        except VouchError as error:
            raise VouchError(f"{SETTING}: {error}") from error
        for location in before.keys() - named if is_whole else ():
            await _drop(tx, location)
        await syncs.follow_setting(tx, settings)
        return [location for location in named if not await source_store.id_of(tx, location)]


async def _apply(tx: Session, settings: Settings, entry: str, before: dict[str, str]) -> str:
    options = options_of(entry)
    location = await _locate(tx, options.location, before)
    options = replace(options, location=location)
    if location not in before:
        await sources.add(tx, settings, SETTING, options, guarded=False)
    elif options != (old := replace(options_of(before[location]), location=location)):
        if options.audience == old.audience:
            options = replace(options, audience=None)
        if options.audience or await source_store.id_of(tx, location):
            await sources.add(tx, settings, SETTING, options, guarded=False)
    await configured.remember(tx, location, entry)
    return location


async def _locate(tx: Session, written: str, before: dict[str, str]) -> str:
    """A folder that was there before is only missing, and its sync will say so."""
    try:
        return await source_store.locate(tx, written)
    except VouchError as error:
        for location, entry in before.items():
            if options_of(entry).location == written:
                return location
        try:
            return (await source_store.find_source(tx, written)).location
        except source_store.UnknownSource:
            raise error from None


async def _drop(tx: Session, location: str) -> None:
    await configured.forget(tx, location)
    id = await source_store.id_of(tx, location)
    if not (id and (source := await source_store.get_source(tx, id)) and source.by_setting):
        return
    # Nobody is there to be warned that this opens the copies which it kept closed.
    for other in await source_store.opened_without(tx, source):
        if other_id := await source_store.id_of(tx, other):
            await withholding.doubt(tx, other_id, withholding.Doubt.OPENED)
    await sources.remove(tx, SETTING, location)
