"""A Confluence space or page tree, on Cloud or Data Center, with its attachments."""

import asyncio
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import aiohttp
from yarl import URL

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, Content, Event, Extent, Listing, Removed
from infra.knowledge.sources.connectors.api import (
    Api,
    Denied,
    Json,
    RequestFailed,
    basic,
    finding_root,
)
from infra.knowledge.sources.connectors.markup import html_of_storage
from infra.knowledge.sources.connectors.service import (
    MISSHAPEN,
    RESTRICTED,
    RIGHTS_UNKNOWN,
    Service,
    date_of,
    if_readable,
)
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.types import SourceGone, SourceUnavailable
from infra.text.catalogue import mark

_KEY = r"(?P<key>~?[\w:@.-]+)"
_FORMS = (
    rf"/spaces/{_KEY}(?:/overview|/pages|/(?:pages|folder)/(?P<id>\d+)(?:/[^/]*)?)?",
    rf"/display/{_KEY}(?:/(?P<title>[^/]+))?",
    r"/pages/viewpage\.action",
    r"/x/(?P<tiny>[A-Za-z0-9_-]{1,11})",
)
_READERS = "restrictions.read.restrictions.user,restrictions.read.restrictions.group"
_SETUP = mark(
    "Set VOUCH_CONFLUENCE_URL and VOUCH_CONFLUENCE_TOKEN. On Cloud, make the token at "
    "id.atlassian.com/manage-profile/security/api-tokens and set VOUCH_CONFLUENCE_EMAIL too. "
    "On Data Center, make it under Profile, Personal Access Tokens."
)
_NOT_THERE = mark("That space or page is archived, gone, or closed to Vouch's Confluence account.")


@dataclass(frozen=True)
class Place:
    site: str
    key: str | None
    id: str | None
    title: str | None

    @classmethod
    def of(cls, address: str) -> Self:
        url = web_address(address)
        for form in _FORMS:
            if match := re.fullmatch(rf"(?P<context>.*?){form}/?", url.raw_path):
                parts = match.groupdict()
                key = parts.get("key") and unquote(parts["key"])
                id = parts.get("id") if key else url.query.get("pageId", "")
                if tiny := parts.get("tiny"):
                    # What Copy link gives: the id in base 64, lowest byte first, less its zeros.
                    id = str(int.from_bytes(b64decode(tiny.ljust(12, "A"), "_-"), "little"))
                if key or (id or "").isdecimal():
                    title = parts.get("title") and unquote_plus(parts["title"])
                    return cls(f"{url.origin()}{parts['context']}", key, id, title)
        raise VouchError(
            "Paste the address of a Confluence space or page, such as "
            "https://acme.atlassian.net/wiki/spaces/HR."
        )

    def __str__(self) -> str:
        if not self.key:
            return f"{self.site}/pages/viewpage.action?pageId={self.id}"
        if self.title:
            return f"{self.site}/display/{self.key}/{quote_plus(self.title)}"
        return f"{self.site}/spaces/{self.key}" + (f"/pages/{self.id}" if self.id else "")


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    place, settings = Place.of(listing.location), listing.settings
    async with _open(settings, listing.guard) as api:
        if web_address(place.site).origin() != web_address(_site(settings)).origin():
            raise SourceUnavailable(
                "Vouch's Confluence token is for {site}, and goes to no other site. "
                "An operator can change VOUCH_CONFLUENCE_URL.",
                site=_site(settings),
            )
        await _account(api)
        space = (CloudSpace if settings.confluence_email else Space)(api, _site(settings))
        with finding_root(_NOT_THERE):
            await space.find(place)
        await space.load()
        titled = (id for id, page in space.pages.items() if page["title"] == place.title)
        root = next(titled, "none") if place.title else place.id
        attachments = defaultdict(list)
        for id in listing.stored:
            if "/" in id:
                attachments[id.partition("/")[0]].append(id)
        async for event in space.changes(root):
            yield event
            if isinstance(event, Removed):
                for id in attachments[event.id]:
                    yield Removed(id)


class Space:
    """As Data Center serves it."""

    def __init__(self, api: Api, site: str) -> None:
        self.pages: dict[str, Json] = {}
        self._api = api
        self._site = site
        self._key = ""
        self._restricted: dict[str, bool | None] = {}

    async def find(self, place: Place) -> None:
        if not (key := place.key):
            page = await self._api.json(f"rest/api/content/{place.id}", {"expand": "space"})
            key = page["space"]["key"]
        space = await self._api.json(f"rest/api/space/{quote(key or '')}")
        if space.get("status", "current").lower() != "current":
            raise SourceGone(_NOT_THERE)
        self._key = space["key"]

    async def load(self) -> None:
        """List the pages, and the restrictions of as many as a search will tell at once."""
        self.pages = {p["id"]: p async for p in self._pages() if p["status"] == "current"}
        # What this misses is asked for page by page.
        with suppress(RequestFailed):
            async for page in self._search("page", _READERS):
                with suppress(*MISSHAPEN):
                    self._restricted[page["id"]] = _names_readers(page["restrictions"]["read"])

    async def changes(self, root: str | None) -> AsyncIterator[Event]:
        """Restricted pages come first, so that they go even if the rest is cut short."""
        places: dict[str, str] = {}
        extent = None if root else self._address([])
        for id, page in self.pages.items():
            try:
                line = [*await self._ancestors(page), id]
            except (RequestFailed, *MISSHAPEN):
                yield Removed(id, RIGHTS_UNKNOWN, f"page {id}")
                continue
            if root and root not in line:
                continue
            extent = extent or self._address(line[: line.index(root or "") + 1])
            if reason := await self._why_closed(line):
                # Its title may be the secret.
                yield Removed(id, reason, f"page {id}")
            else:
                places[id] = self._address(line)
        if not extent:
            raise SourceGone(_NOT_THERE)
        yield Extent(extent, len(places))
        for id, address in places.items():
            yield self._change(self.pages[id], partial(self._html, id), "page.html", address)
        async for file in self._search("attachment", "version,container"):
            # That of an app's own content may have no container in sight.
            page_id = str(file.get("container", {}).get("id"))
            if page_id in places and file["status"] == "current":
                content = partial(self._api.download, self._download_path(file))
                name = f"{self.pages[page_id]['title']}/{file['title']}"
                change = self._change(file, content, file["title"], places[page_id])
                change = replace(change, id=f"{page_id}/{file['id']}", name=name, title=None)
                yield if_readable(change, file.get("extensions", {}).get("fileSize"))

    def _change(self, item: Json, content: Content, filename: str, address: str) -> Change:
        version = item["version"]
        return Change(
            id=item["id"],
            name=item["title"],
            title=item["title"],
            content=content,
            filename=filename,
            version=str(version["number"]),
            date=date_of(version.get("createdAt") or version.get("when")),
            link=self._site + item["_links"]["webui"],
            address=address,
        )

    def _address(self, line: list[str]) -> str:
        return "/".join([f"confluence:{self._site}", self._key, *line])

    async def _why_closed(self, line: list[str]) -> str | None:
        """Confluence tells a page's own restrictions only, so each ancestor is asked too."""
        for id in line:
            if id not in self._restricted:
                self._restricted[id] = None
                with suppress(RequestFailed, *MISSHAPEN):
                    path = f"rest/api/content/{id}/restriction/byOperation/read"
                    expand = {"expand": "restrictions.user,restrictions.group"}
                    self._restricted[id] = _names_readers(await self._api.json(path, expand))
            if self._restricted[id] is not False:
                return RESTRICTED if self._restricted[id] else RIGHTS_UNKNOWN
        return None

    async def _html(self, id: str) -> bytes:
        return (await asyncio.to_thread(html_of_storage, await self._storage(id))).encode()

    async def _search(self, type: str, expand: str) -> AsyncIterator[Json]:
        cql = f'space="{self._key}" and type={type} order by created'
        query = {"cql": cql, "expand": expand, "limit": 200}
        async for page in self._api.pages("rest/api/content/search", query, self._following):
            for result in page["results"]:
                yield result

    def _following(self, page: Json, query: Json) -> Json | None:
        """Data Center caps a page silently, and its `next` may then skip the rest of it."""
        if not page["results"]:
            return _next(page, query)
        return {"start": int(query.get("start", 0)) + len(page["results"])}

    def _pages(self) -> AsyncIterator[Json]:
        return self._search("page", "version,ancestors")

    async def _ancestors(self, page: Json) -> list[str]:
        """From the top down."""
        return [ancestor["id"] for ancestor in page["ancestors"]]

    async def _storage(self, id: str) -> str:
        page = await self._api.json(f"rest/api/content/{id}", {"expand": "body.storage"})
        return str(page["body"]["storage"]["value"])

    def _download_path(self, file: Json) -> str:
        return str(file["_links"]["download"])


class CloudSpace(Space):
    """Cloud has retired most of the first API. Its search and its restrictions are still there."""

    def __init__(self, api: Api, site: str) -> None:
        super().__init__(api, site)
        self._id = ""
        self._lines: dict[str, list[str]] = {}

    async def find(self, place: Place) -> None:
        if place.key:
            query = {"keys": place.key}
        else:
            query = {"ids": (await self._api.json(f"api/v2/pages/{place.id}"))["spaceId"]}
        spaces = (await self._api.json("api/v2/spaces", query))["results"]
        if not spaces or spaces[0]["status"] != "current":
            raise SourceGone(_NOT_THERE)
        self._id, self._key = spaces[0]["id"], spaces[0]["key"]

    def _following(self, page: Json, query: Json) -> Json | None:
        return _next(page, query)

    async def _pages(self) -> AsyncIterator[Json]:
        query = {"status": "current", "limit": 250}
        async for page in self._api.pages(f"api/v2/spaces/{self._id}/pages", query, _next):
            for result in page["results"]:
                yield result

    async def _ancestors(self, page: Json) -> list[str]:
        if not (parent := page["parentId"]):
            return []
        if parent in self.pages:
            return [*await self._ancestors(self.pages[parent]), parent]
        if parent not in self._lines:
            # A folder, a whiteboard or a draft.
            path = f"api/v2/pages/{page['id']}/ancestors"
            line = [each["id"] for each in (await self._api.json(path, {"limit": 250}))["results"]]
            if line[-1] != parent:
                raise Denied("an ancestor is hidden")
            self._lines[parent] = line
        return self._lines[parent]

    async def _storage(self, id: str) -> str:
        page = await self._api.json(f"api/v2/pages/{id}", {"body-format": "storage"})
        return str(page["body"]["storage"]["value"])

    def _download_path(self, file: Json) -> str:
        """The link that an attachment gives for itself takes no API token."""
        return f"rest/api/content/{file['container']['id']}/child/attachment/{file['id']}/download"


def _next(page: Json, query: Json) -> Json | None:
    """Only the link's query is used: its path lacks the prefix that a token with scopes needs."""
    link = page["_links"].get("next")
    return dict(URL(link).query) if link else None


def _names_readers(read: Json) -> bool:
    readers = read["restrictions"]
    return bool(readers["user"]["results"] + readers["group"]["results"])


def _site(settings: Settings) -> str:
    site = settings.confluence_url or ""
    return f"{site}/wiki" if site.endswith(".atlassian.net") else site


def _open(settings: Settings, guard: Guard | None) -> Api:
    if not (settings.confluence_url and settings.confluence_token):
        raise SourceUnavailable(_SETUP)
    token, email = settings.confluence_token.get_secret_value(), settings.confluence_email
    return Api(
        settings.confluence_api_url or _site(settings),
        basic(email, token) if email else f"Bearer {token}",
        guard,
        variable="VOUCH_CONFLUENCE_TOKEN and VOUCH_CONFLUENCE_EMAIL",
        meaning=_meaning,
    )


def _meaning(response: aiohttp.ClientResponse, body: bytes) -> int:
    is_limited = "Retry-After" in response.headers or b"rate limit" in body[:1_000].lower()
    return 429 if response.status == 403 and is_limited else response.status


async def _account(api: Api) -> str:
    """With a bad token Confluence may serve a stranger's view, in which all seems deleted."""
    with suppress(Denied):
        if (user := await api.json("rest/api/user/current"))["type"] != "anonymous":
            return str(user["displayName"])
    raise api.refusal()


async def check(settings: Settings) -> str | None:
    if not (settings.confluence_url or settings.confluence_token):
        return None
    async with _open(settings, None) as api:
        return f"signed in as {await _account(api)}."


SERVICE = Service(
    "Confluence",
    changes,
    lambda address: str(Place.of(address)),
    r".+\.atlassian\.net",
    check=check,
)
