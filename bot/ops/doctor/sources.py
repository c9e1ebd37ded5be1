"""The connectors' credentials. Each is tried, and no document is fetched."""

from collections.abc import Awaitable
from contextlib import aclosing, suppress

from bot.changes.configured import options_of
from infra.config.settings import Settings, tokens_in
from infra.errors import VouchError
from infra.knowledge.sources import connectors
from infra.knowledge.sources.changes import Complete, Listing
from infra.knowledge.sources.connectors.service import Service
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.source_store import list_sources
from infra.postgres.database import open_database
from infra.postgres.migrate import pending_migrations
from infra.servers import storage

VARIABLES = (
    "VOUCH_SOURCE_TOKENS",
    *(f"VOUCH_CONFLUENCE_{name}" for name in ("URL", "API_URL", "EMAIL", "TOKEN")),
    *("VOUCH_NOTION_TOKEN", "VOUCH_NOTION_API_URL", "VOUCH_DRIVE_KEY_FILE", "VOUCH_DRIVE_API_URL"),
)


async def credentials(settings: Settings) -> str:
    lines, is_sound = [], True

    async def attempt(subject: str, trial: Awaitable[str | None]) -> bool:
        nonlocal is_sound
        try:
            found = await trial
        except VouchError as error:
            found, is_sound = str(error), False
        lines.extend([f"{subject}: {found}"] if found else [])
        return bool(found)

    tried = [
        service
        for service in connectors.services().values()
        if service.check and await attempt(service.name, service.check(settings))
    ]
    locations = await _locations(settings)
    for location, guarded in locations.items():
        service, address = connectors.split(location)
        if service and service not in tried:
            guard = Guard(settings.source_allow) if guarded else None
            await attempt(location, _opens(service, Listing(address, settings, guard=guard)))
    for prefix in tokens_in(settings.source_tokens):
        if not any(prefix in location for location in locations):
            lines.append(f"{prefix}: its token is untried, since no source lies there yet.")
    if not is_sound:
        raise VouchError("\n".join(lines))
    return "\n".join(lines) or "None is set up. Folders and sites need no credential."


async def _opens(service: Service, listing: Listing) -> str:
    async with aclosing(service.sync(listing)) as events:
        # A source that is gone is first given as empty, and then raises.
        async for event in events:
            if not isinstance(event, Complete):
                break
    return "it can be listed."


async def _locations(settings: Settings) -> dict[str, bool]:
    """Each source, and whether it was added from Slack. Other checks speak of Postgres."""
    locations = {}
    for entry in settings.sources:
        with suppress(VouchError):
            locations[connectors.normalise(options_of(entry).location)] = False
    with suppress(VouchError):
        async with open_database(await storage.database_url(settings), size=1) as db:
            if not await pending_migrations(db):
                locations |= {each.location: each.guarded for each in await list_sources(db)}
    return locations
