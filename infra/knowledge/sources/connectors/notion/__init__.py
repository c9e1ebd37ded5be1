"""A Notion page tree or database, with its rows.

Walking down from the root would fetch every body, since only a body names a page's children. So
pages come from a search, and each is traced up to the root. A search may omit pages: those that
the index holds or a fetched body names are asked for one by one, and only that can remove them.
"""

import re
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.sources.changes import Change, Event, Extent, Listing, Removed
from infra.knowledge.sources.connectors.api import Api, Denied, Json, RequestFailed
from infra.knowledge.sources.connectors.notion import properties
from infra.knowledge.sources.connectors.notion.markdown import markdown_of
from infra.knowledge.sources.connectors.service import MISSHAPEN, Service, date_of
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.location import web_address
from infra.knowledge.sources.types import Skipped, SourceGone, SourceUnavailable
from infra.readers.outline import left_out
from infra.text.catalogue import mark

VERSION = "2026-03-11"
PAUSE_SECONDS = 1 / 3
# Notion cuts the time of an edit to the minute, so a second edit could leave it the same.
_SETTLED = timedelta(minutes=2)
_ID = r"[0-9a-f]{32}"
_CHILD = re.compile(rf'(?<!\\)<(page|database) url="[^"]*?({_ID})(?![0-9a-f])')
_SETUP = mark(
    "Set VOUCH_NOTION_TOKEN. Make an internal integration with Read content at "
    "notion.so/profile/integrations, copy its secret, and add it to the page under Connections."
)

Key = tuple[str, str]
"""A kind, as in the API's paths, and an id without its dashes."""


def spell(address: str) -> str:
    url = web_address(address)
    # A row that is opened beside its database is named in the query.
    if not (id := re.search(f"{_ID}$", (url.query.get("p") or url.name).replace("-", ""))):
        raise VouchError("Paste the address of a Notion page or database, from Copy link.")
    return f"https://www.notion.so/{id[0]}"


async def changes(listing: Listing) -> AsyncGenerator[Event]:
    async with _open(listing.settings, listing.guard) as api:
        tree = Tree(api, listing)
        yield Extent(_address(await tree.find_root()))
        await tree.search()
        tree.pending += (("page", id) for id in listing.stored)
        async for event in tree.changes():
            yield event


class Tree:
    def __init__(self, api: Api, listing: Listing) -> None:
        self.pending: deque[Key] = deque()
        self._api = api
        self._root = listing.location[-32:]
        self._is_stored = listing.is_stored
        self._objects: dict[Key, Json | None] = {}

    async def find_root(self) -> list[str]:
        key = "page", self._root
        try:
            is_page = bool(await self._get(key))
        except RequestFailed as error:
            # Asked for a page, Notion answers 400 if the id is a database's.
            if error.status != 400:
                raise
            is_page = False
        key = key if is_page else ("database", self._root)
        if line := await self._line(key):
            self.pending.append(key)
            return line
        raise SourceGone(
            "That page is in the trash, or not shared with Vouch. In Notion, open its menu and "
            "add Vouch's integration under Connections."
        )

    async def search(self) -> None:
        async for page in self._api.pages("v1/search", {"page_size": 100}, _on, post=True):
            self._note(page["results"])

    async def changes(self) -> AsyncIterator[Event]:
        done = set()
        while self.pending:
            if (key := self.pending.popleft()) in done:
                continue
            done.add(key)
            kind, id = key
            try:
                line = await self._line(key)
                if self._root not in line:
                    yield Removed(id)
                elif kind == "database":
                    await self._note_rows(key)
                else:
                    yield await self._change(self._objects[key] or {}, line)
            except (RequestFailed, *MISSHAPEN) as error:
                reason = (
                    str(error) if isinstance(error, RequestFailed) else mark("an unexpected reply")
                )
                yield Skipped(id, reason, keep=True)

    def _note(self, results: list[Json]) -> None:
        for result in results:
            if "parent" not in result:
                # A partial result. If it is in the tree, its parent's body names it.
                continue
            if result["object"] == "data_source":
                self.pending.extend(filter(None, [_parent_of(result)]))
            else:
                self._objects[key := ("page", _bare(result["id"]))] = result
                self.pending.append(key)

    async def _note_rows(self, database: Key) -> None:
        """A query stops at 10,000 rows. The next then starts from the last one's time."""
        for source in (self._objects[database] or {})["data_sources"]:
            path, since, last = f"v1/data_sources/{source['id']}/query", None, None
            query: Json = {"sorts": [{"timestamp": "created_time", "direction": "ascending"}]}
            while True:
                async for page in self._api.pages(path, query | {"page_size": 100}, _on, post=True):
                    self._note(page["results"])
                    last = page["results"][-1]["created_time"] if page["results"] else last
                if (page.get("request_status") or {}).get("type") != "incomplete":
                    break
                if last == since:
                    raise RequestFailed("Notion lists only a part of this database", 200)
                since = last
                query["filter"] = {
                    "timestamp": "created_time",
                    "created_time": {"on_or_after": last},
                }

    async def _line(self, key: Key) -> list[str]:
        """The ids from the highest ancestor in sight down to it. None if one is in the trash."""
        line: list[str] = []
        at: Key | None = key
        while at and at[1] not in line and (found := await self._get(at)):
            if any(map(found.get, ("in_trash", "archived", "is_archived"))):
                return []
            line.insert(0, at[1])
            at = _parent_of(found)
        return line

    async def _get(self, key: Key) -> Json | None:
        if key not in self._objects:
            try:
                self._objects[key] = await self._api.json(f"v1/{key[0]}s/{key[1]}")
            except Denied:
                self._objects[key] = None
        return self._objects[key]

    async def _change(self, page: Json, line: list[str]) -> Change:
        table = None
        if properties.has_numbers(page) and (id := page["parent"].get("data_source_id")):
            table = await self._get(("data_source", _bare(id)))
        title, edited = properties.title_of(page), page["last_edited_time"]
        fields = properties.listed(page, table and table["properties"])
        is_settled = datetime.now(UTC) - datetime.fromisoformat(edited) > _SETTLED
        change = Change(
            id=line[-1],
            name=title,
            title=title,
            content=partial(self._markdown, line[-1], fields or f"# {title}\n\n"),
            filename="page.md",
            # A formula or a rollup changes with no edit to its row.
            version=f"{edited} {fields}" if is_settled else None,
            date=date_of(edited),
            link=page["url"],
            address=_address(line),
        )
        if not self._is_stored(change):
            # Only an integration that may read users is told the name.
            with suppress(RequestFailed, *MISSHAPEN):
                user = await self._get(("user", _bare(page["created_by"]["id"])))
                change = replace(change, author=(user or {})["name"])
                change = replace(change, owner=(user or {})["person"]["email"])
        return change

    async def _markdown(self, id: str, opening: str) -> bytes:
        parts, blocks = [], [id]
        for block in blocks:
            try:
                body = await self._api.json(f"v1/pages/{block}/markdown")
            except Denied:
                if block == id:
                    raise
                parts.append(left_out("a block that is closed to Vouch"))
                continue
            self.pending += _CHILD.findall(body["markdown"])
            parts.append(markdown_of(body["markdown"]))
            if body["truncated"]:
                blocks += [
                    more for more in map(_bare, body["unknown_block_ids"]) if more not in blocks
                ]
        return (opening + "\n\n".join(parts)).encode()


def _parent_of(found: Json) -> Key | None:
    """A row's parent is a data source, which also names its database."""
    for kind in ("database", "page", "block"):
        if id := found["parent"].get(f"{kind}_id"):
            return kind, _bare(id)
    return None


def _bare(id: str) -> str:
    return id.replace("-", "")


def _address(line: list[str]) -> str:
    return "/".join(["notion:", *line])


def _on(page: Json, query: Json) -> Json | None:
    return {"start_cursor": page["next_cursor"]} if page["has_more"] else None


def _open(settings: Settings, guard: Guard | None) -> Api:
    if not settings.notion_token:
        raise SourceUnavailable(_SETUP)
    return Api(
        settings.notion_api_url,
        f"Bearer {settings.notion_token.get_secret_value()}",
        guard,
        variable="VOUCH_NOTION_TOKEN",
        headers={"Notion-Version": VERSION},
        # The limit is Notion's own. A stand-in or a proxy says when it wants a pause.
        pause=PAUSE_SECONDS if settings.notion_api_url.endswith(".notion.com") else 0,
    )


async def check(settings: Settings) -> str | None:
    if not settings.notion_token:
        return None
    async with _open(settings, None) as api:
        return f"signed in as {(await api.json('v1/users/me'))['name']}."


SERVICE = Service(
    "Notion",
    changes,
    spell,
    hosts=r"(.+\.)?notion\.(so|com|site)",
    self_hosted=False,
    caveat=mark(
        "Notion does not say who may read a page. Every page under this one that is shared "
        "with Vouch's integration is shown to this source's audience, restricted ones included."
    ),
    check=check,
)
