"""The services that Vouch reads from. docs/sources/new-connector.md says how to add one."""

import re
from contextlib import suppress
from pkgutil import resolve_name

from infra.errors import VouchError
from infra.knowledge.sources import location as plain
from infra.knowledge.sources.connectors.service import Service
from infra.knowledge.sources.guard import Guard

# Each by the prefix of its locations.
SERVICES = {
    "git+": "infra.knowledge.sources.connectors.git:SERVICE",
    "slack:": "infra.knowledge.sources.connectors.slack:SERVICE",
    "confluence+": "infra.knowledge.sources.connectors.confluence:SERVICE",
    "notion+": "infra.knowledge.sources.connectors.notion:SERVICE",
    "drive+": "infra.knowledge.sources.connectors.drive:SERVICE",
}


def services() -> dict[str, Service]:
    return {prefix: resolve_name(name) for prefix, name in SERVICES.items()}


def split(location: str) -> tuple[Service | None, str]:
    """The service and the address in it. A folder or a site has no service."""
    prefix = _prefix_of(location)
    return resolve_name(SERVICES[prefix]) if prefix else None, location.removeprefix(prefix)


def service_of(location: str) -> Service | None:
    return split(location)[0]


def normalise(location: str) -> str:
    """One spelling for any source. A service's own address needs no prefix."""
    location = _recognised(location)
    service, address = split(location)
    return _prefix_of(location) + service.spell(address) if service else plain.normalise(location)


async def check(location: str, guard: Guard) -> None:
    """Refuse a location from Slack that would lead to a place which the operator keeps closed."""
    plain.refuse_password(location, in_query=True)
    service, address = split(_recognised(location))
    if not service:
        await guard.check(location)
    elif service.self_hosted:
        await guard.check(service.spell(address).removeprefix("file://"))


def _prefix_of(location: str) -> str:
    return next((prefix for prefix in SERVICES if location.startswith(prefix)), "")


def _recognised(location: str) -> str:
    plain.refuse_password(location)
    if _prefix_of(location.strip()):
        return location.strip()
    if plain.is_url(location):
        url = plain.web_address(location)
        for prefix, service in services().items():
            if service.hosts and re.fullmatch(service.hosts, url.host or ""):
                # The same hosts serve help pages, which are crawled like any site.
                with suppress(VouchError):
                    return prefix + service.spell(location.strip())
    return location
