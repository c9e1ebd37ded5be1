"""A Confluence space or page tree, on Cloud or Data Center, with its attachments."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from infra.config.settings import Settings
from infra.knowledge.sources.changes import (
    Change,
    Content,
    Event,
    Extent,
    Listing,
    Readers,
    Removed,
)
from infra.knowledge.sources.connectors.api import Denied, Json, RequestFailed, finding_root
from infra.knowledge.sources.connectors.confluence.client import (
    ScopeMissing,
    open_api,
    signed_in_as,
    site_of,
)
from infra.knowledge.sources.connectors.confluence.place import Place
from infra.knowledge.sources.connectors.confluence.space import NOT_THERE, CloudSpace, Space
from infra.knowledge.sources.connectors.service import (
    MISSHAPEN,
    RESTRICTED,
    RIGHTS_UNKNOWN,
    Service,
    date_of,
    if_readable,
)
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.rights import Group, Items
from infra.knowledge.sources.types import SourceUnavailable


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    """What must go comes first, so that it goes even if the rest is cut short."""
    async with _space_of(listing) as space:
        if not listing.mirror:
            with suppress(RequestFailed, *MISSHAPEN):
                # A space that stops telling who may view it could otherwise narrow unseen.
                viewers: frozenset[str] = frozenset()
                with suppress(Denied, ScopeMissing):
                    viewers = await space.directory.viewers()
                yield Readers(viewers)
        places = {}
        for id, line in space.lines.items():
            sets = await space.restrictions(line) if line else None
            if sets is None or (sets and not listing.mirror):
                # Its title may be the secret.
                yield Removed(id, RESTRICTED if sets else RIGHTS_UNKNOWN, f"page {id}")
            else:
                places[id] = space.address(line)
        for id in listing.stored:
            if id.partition("/")[0] not in places and id not in space.lines:
                yield Removed(id)
        yield Extent(space.extent, len(places))
        for id, address in places.items():
            page = _change(space, space.pages[id], partial(space.html, id), "page.html", address)
            creator = space.creators.get(id, {})
            yield replace(page, author=creator.get("displayName"), owner=creator.get("email"))
        async for file in space.attachments():
            # That of an app's own content may have no container in sight.
            page_id = str(file.get("container", {}).get("id"))
            if page_id in places and file["status"] == "current":
                name = f"{space.pages[page_id]['title']}/{file['title']}"
                content = partial(space.download, file)
                change = _change(space, file, content, file["title"], places[page_id])
                change = replace(change, id=f"{page_id}/{file['id']}", name=name, title=None)
                yield if_readable(change, file.get("extensions", {}).get("fileSize"))


async def rights(listing: Listing) -> AsyncGenerator[Items | Group]:
    """A reader must pass the space, the page, and every restricted page or folder above it."""
    async with _space_of(listing) as space:
        viewers = await space.directory.viewers_for_mirror()
        readers = {}
        for id, line in space.lines.items():
            if line and (sets := await space.restrictions(line)) is not None:
                readers[id] = sets | {viewers}
        yield Items(readers)
        principals = {each for sets in {*readers.values()} for one in sets for each in one}
        async for group in space.directory.groups(principals, listing.recent_accounts):
            yield group


@asynccontextmanager
async def _space_of(listing: Listing) -> AsyncIterator[Space]:
    place, site = Place.of(listing.location), site_of(listing.settings)
    async with open_api(listing.settings, listing.guard) as api:
        if web_address(place.site).origin() != web_address(site).origin():
            raise SourceUnavailable(
                "Vouch's Confluence token is for {site}, and goes to no other site. "
                "An operator can change VOUCH_CONFLUENCE_URL.",
                site=site,
            )
        await signed_in_as(api)
        with finding_root(NOT_THERE):
            space = await (CloudSpace if listing.settings.confluence_email else Space).find(
                api, site, place
            )
        await space.load(place, {id.partition("/")[0] for id in listing.stored})
        yield space


def _change(space: Space, item: Json, content: Content, filename: str, address: str) -> Change:
    version = item["version"]
    return Change(
        id=item["id"],
        name=item["title"],
        title=item["title"],
        content=content,
        filename=filename,
        version=str(version["number"]),
        date=date_of(version.get("createdAt") or version.get("when")),
        link=space.site + item["_links"]["webui"],
        address=address,
    )


async def check(settings: Settings) -> str | None:
    if not (settings.confluence_url or settings.confluence_token):
        return None
    async with open_api(settings, None) as api:
        name = await signed_in_as(api)
        if settings.confluence_email:
            await CloudSpace.try_scopes(api)
    return f"signed in as {name}."


SERVICE = Service(
    "Confluence",
    changes,
    lambda address: str(Place.of(address)),
    r".+\.atlassian\.net",
    check=check,
    rights=rights,
)
