"""The services that Vouch reads from. docs/sources/new-connector.md says how to add one."""

import re
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources import folder
from infra.knowledge.sources import location as plain
from infra.knowledge.sources.changes import Connector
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


def is_crawled(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def connector_of(location: str) -> Connector:
    service, address = split(location)
    if service:
        return lambda listing: service.sync(replace(listing, location=address))
    if not is_crawled(location):
        return folder.changes
    # The crawler brings in an HTML parser, which folders do not need in this process.
    from infra.knowledge.sources.web import connector

    return connector.changes


def has_credential(settings: Settings, location: str) -> bool:
    service, address = split(location)
    return bool(service and service.has_credential(settings, address))


def can_mirror(location: str) -> bool:
    return bool((service := service_of(location)) and service.rights)


def needs_audience(settings: Settings, location: str) -> bool:
    """Whether somebody must say who may see it. What a credential opens is for nobody yet."""
    service = service_of(location)
    return has_credential(settings, location) and not (service and service.knows_audience)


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
    if re.match(r"(?i)\s*(?:\w+\+)?https?://\S*\s+\S", location):
        # The rest may have been meant to restrict it.
        raise VouchError("An address that starts with https:// has no spaces. Write one as %20.")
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
