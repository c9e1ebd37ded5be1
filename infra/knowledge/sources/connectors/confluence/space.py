"""The pages of one space: where each hangs, whom it is restricted to, and what it says."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from typing import Self
from urllib.parse import quote

from infra.knowledge.sources.connectors.api import Api, Denied, Json, RequestFailed
from infra.knowledge.sources.connectors.confluence.client import by_link, by_offset, results
from infra.knowledge.sources.connectors.confluence.directory import CloudDirectory, Directory
from infra.knowledge.sources.connectors.confluence.place import Place
from infra.knowledge.sources.connectors.confluence.storage import html_of, mentioned_in
from infra.knowledge.sources.connectors.service import MISSHAPEN
from infra.knowledge.sources.rights import ReaderSets
from infra.knowledge.sources.types import SourceGone
from infra.text.catalogue import mark

NOT_THERE = mark("That space or page is archived, gone, or closed to Vouch's Confluence account.")
_DETAILS = "history,restrictions.read.restrictions.user,restrictions.read.restrictions.group"


class Space:
    """As Data Center serves it."""

    def __init__(self, api: Api, site: str, key: str, directory: Directory) -> None:
        self.site = site
        self.directory = directory
        self.pages: dict[str, Json] = {}
        self.lines: dict[str, list[str]] = {}
        """Each page of the source, with its ancestors from the top down. Empty if one is hidden."""
        self.creators: dict[str, Json] = {}
        self.extent = ""
        self._api = api
        self._key = key
        self._readers: dict[str, frozenset[str] | None] = {}
        self._unsearchable: list[str] = []

    @classmethod
    async def find(cls, api: Api, site: str, place: Place) -> Self:
        if not (key := place.key):
            page = await api.json(f"rest/api/content/{place.id}", {"expand": "space"})
            key = page["space"]["key"]
        space = await api.json(path := f"rest/api/space/{quote(key or '')}")
        if space.get("status", "current").lower() != "current":
            raise SourceGone(NOT_THERE)
        return cls(api, site, space["key"], Directory(api, path))

    async def load(self, place: Place, stored: Collection[str]) -> None:
        """List the pages, and the restrictions of as many as a search will tell at once."""
        self.pages = {p["id"]: p async for p in self._pages(stored) if p["status"] == "current"}
        # What this misses is asked for page by page.
        with suppress(RequestFailed):
            async for page in self._search("page", _DETAILS):
                with suppress(*MISSHAPEN):
                    self.creators[page["id"]] = {**page["history"]["createdBy"]}
                with suppress(*MISSHAPEN):
                    if not _rest_of(read := page["restrictions"]["read"], {}):
                        self._readers[page["id"]] = self.directory.named_in(read)
        titled = (id for id, page in self.pages.items() if page["title"] == place.title)
        root = next(titled, "none") if place.title else place.id
        for id, page in self.pages.items():
            line = []
            with suppress(RequestFailed, *MISSHAPEN):
                line = [*await self._ancestors(page), id]
            if not (root and line) or root in line:
                self.lines[id] = line
        tops = (line[: line.index(root) + 1] for line in self.lines.values() if root and line)
        if not (top := next(tops, [])) and root:
            raise SourceGone(NOT_THERE)
        self.extent = self.address(top)

    def address(self, line: list[str]) -> str:
        return "/".join([f"confluence:{self.site}", self._key, *line])

    async def restrictions(self, line: list[str]) -> ReaderSets | None:
        """Confluence tells a page's own only, so each ancestor is asked too. None is unknown."""
        sets = []
        for id in line:
            if id not in self._readers:
                self._readers[id] = None
                with suppress(RequestFailed, *MISSHAPEN):
                    self._readers[id] = await self._restriction(id)
            if (readers := self._readers[id]) is None:
                return None
            sets.append(readers)
        return frozenset(filter(None, sets))

    async def html(self, id: str) -> bytes:
        storage = await self._storage(id)
        names = {each: await self.directory.name_of(each) for each in mentioned_in(storage)}
        return (await asyncio.to_thread(html_of, storage, names)).encode()

    async def attachments(self) -> AsyncIterator[Json]:
        expand = {"expand": "version,container"}
        async for file in self._search("attachment", expand["expand"]):
            if file.get("container", {}).get("id") not in self._unsearchable:
                yield file
        for id in self._unsearchable:
            path = f"rest/api/content/{id}/child/attachment"
            async for file in results(self._api, path, expand, by_offset):
                yield file

    async def download(self, file: Json) -> bytes:
        return await self._api.download(file["_links"]["download"])

    async def _restriction(self, id: str) -> frozenset[str]:
        path = f"rest/api/content/{id}/restriction/byOperation/read"
        query = {"expand": "restrictions.user,restrictions.group", "limit": 200}
        pages = self._api.pages(path, query, _rest_of)
        return frozenset().union(*[self.directory.named_in(page) async for page in pages])

    def _search(self, type: str, expand: str) -> AsyncIterator[Json]:
        query = {"cql": f'space="{self._key}" and type={type} order by created', "expand": expand}
        return results(self._api, "rest/api/content/search", query, self._paging)

    _paging = staticmethod(by_offset)

    async def _pages(self, stored: Collection[str]) -> AsyncIterator[Json]:
        """The search index may be in the middle of a rebuild, so only a page itself says that it
        is gone.
        """
        missing = {*stored}
        async for page in self._search("page", "version,ancestors"):
            missing.discard(page["id"])
            yield page
        for id in sorted(missing):
            with suppress(Denied):
                expand = {"expand": "version,ancestors,space"}
                page = await self._api.json(f"rest/api/content/{id}", expand)
                if page["space"]["key"] == self._key and page["status"] == "current":
                    self._unsearchable.append(id)
                    yield page

    async def _ancestors(self, page: Json) -> list[str]:
        return [ancestor["id"] for ancestor in page["ancestors"]]

    async def _storage(self, id: str) -> str:
        page = await self._api.json(f"rest/api/content/{id}", {"expand": "body.storage"})
        return str(page["body"]["storage"]["value"])


class CloudSpace(Space):
    """Cloud has retired most of the first API. Its search and its restrictions are still there."""

    _paging = staticmethod(by_link)

    def __init__(self, api: Api, site: str, key: str, id: str) -> None:
        super().__init__(api, site, key, CloudDirectory(api, id))
        self._id = id
        self._folders: dict[str, list[str]] = {}

    @classmethod
    async def find(cls, api: Api, site: str, place: Place) -> Self:
        if place.key:
            query = {"keys": place.key}
        else:
            query = {"ids": (await api.json(f"api/v2/pages/{place.id}"))["spaceId"]}
        spaces = (await api.json("api/v2/spaces", query))["results"]
        if not spaces or spaces[0]["status"] != "current":
            raise SourceGone(NOT_THERE)
        return cls(api, site, spaces[0]["key"], spaces[0]["id"])

    @staticmethod
    async def try_scopes(api: Api) -> None:
        """A scope is checked before the thing asked for, which therefore need not exist."""
        paths = "api/v2/spaces", "api/v2/pages/0", "api/v2/pages/0/ancestors"
        for path in (*paths, "rest/api/content/0/child/attachment/0/download"):
            with suppress(RequestFailed):
                await api.download(path)

    async def download(self, file: Json) -> bytes:
        """The link that an attachment gives for itself takes no API token."""
        page = f"rest/api/content/{file['container']['id']}"
        return await self._api.download(f"{page}/child/attachment/{file['id']}/download")

    def _pages(self, stored: Collection[str]) -> AsyncIterator[Json]:
        query = {"status": "current", "limit": 250}
        return results(self._api, f"api/v2/spaces/{self._id}/pages", query, by_link)

    async def _ancestors(self, page: Json) -> list[str]:
        if not (parent := page["parentId"]):
            return []
        if parent in self.pages:
            return [*await self._ancestors(self.pages[parent]), parent]
        if parent not in self._folders:
            # A folder, a whiteboard or a draft.
            path = f"api/v2/pages/{page['id']}/ancestors"
            line = [each["id"] for each in (await self._api.json(path, {"limit": 250}))["results"]]
            if line[-1] != parent:
                raise Denied("an ancestor is hidden")
            self._folders[parent] = line
        return self._folders[parent]

    async def _storage(self, id: str) -> str:
        page = await self._api.json(f"api/v2/pages/{id}", {"body-format": "storage"})
        return str(page["body"]["storage"]["value"])


def _rest_of(read: Json, query: Json) -> Json | None:
    """Where a restriction goes on, if its list of users or of groups fills a page."""
    for listed in read["restrictions"]["user"], read["restrictions"]["group"]:
        if (count := len(listed["results"])) and count >= listed.get("limit", count + 1):
            return {"start": int(query.get("start", 0)) + count}
    return None
