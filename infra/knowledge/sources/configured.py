"""The sources that VOUCH_SOURCES names."""

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.source_store import UnknownSource, add_source, find_source
from infra.postgres.database import Queries


async def add_configured_sources(settings: Settings, db: Queries) -> None:
    for location in settings.sources:
        try:
            await add_source(db, location)
        except VouchError as error:
            # A source that was there before is only failing, and the reindex will say so.
            try:
                await find_source(db, location)
            except UnknownSource:
                raise VouchError(
                    "{setting}: {problem}", setting="VOUCH_SOURCES", problem=error
                ) from error
