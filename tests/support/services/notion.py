"""Notion's API of 2026-03-11, after its reference and recorded replies."""

import json
import re
from uuid import UUID

from aiohttp import web

from tests.support.services.base import BODY, TOKEN, StandIn

AUTHOR = str(UUID(int=7))


def rich(text):
    return [{"type": "text", "text": {"content": text}, "plain_text": text}]


class Notion(StandIn):
    """A page is restricted by taking the integration off it. Search omits the `unsearchable`."""

    most_rows = 10_000
    reads_users = True

    async def prepare(self):
        await super().prepare()
        self.location = f"https://www.notion.so/acme/Handbook-{self.root.id}?pvs=4"
        self.settings = {"notion_api_url": self.url, "notion_token": TOKEN}

    def new_id(self):
        return f"{0xABC000 + len(self.pages):032x}"

    def move(self, title):
        self.pages[title].parent = self.put("Columns", kind="block")

    def close(self):
        self.root.restricted = True

    def is_later_page(self, request):
        return b"start_cursor" in request[BODY]

    def shared(self, under=None):
        pages = [p for p in self.pages.values() if not under or p.parent is under]
        return [p for p in pages if not any(each.restricted for each in [*p.ancestors, p])]

    async def serve(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            raise web.HTTPUnauthorized
        self.require(request.headers.get("Notion-Version") == "2026-03-11", "no version")
        asked = json.loads(request[BODY] or "{}")
        if request.path == "/v1/users/me":
            return {"object": "user", "type": "bot", "name": "Vouch integration"}
        if request.path.startswith("/v1/users/"):
            if not self.reads_users:
                raise web.HTTPForbidden
            return {"object": "user", "id": request.path.rpartition("/")[2], "name": "Ann Author"}
        if (request.method, request.path) == ("POST", "/v1/search"):
            found = [p for p in self.shared() if p.status == "current" and p.kind == "page"]
            page = self.listing([p for p in found if "unsearchable" not in p.details], asked)
            # A result may be partial: it then has no parent.
            partial = [{"object": "data_source", "id": AUTHOR, "properties": {}}]
            return page | {"results": page["results"] + partial}
        route = re.fullmatch(
            r"/v1/(page|database|block|data_source)s/([\w-]+)(/\w+)?", request.path
        )
        self.require(route, request.path)
        kind, page, action = route[1], self.with_id(UUID(route[2]).hex), route[3]
        if not page or any(each.restricted for each in [*page.ancestors, page]):
            raise web.HTTPNotFound
        if action == "/markdown":
            return await self.markdown(page)
        if action:
            self.require((request.method, kind, action) == ("POST", "data_source", "/query"), kind)
            return self.rows(page, asked)
        if (kind, page.kind) == ("data_source", "database"):
            return {"object": kind, "id": route[2], "properties": page.details.get("columns", {})}
        if kind != page.kind:
            raise web.HTTPBadRequest
        return self.object(page)

    def rows(self, database, asked):
        since = asked.get("filter", {}).get("created_time", {}).get("on_or_after", "")
        rows = [p for p in self.shared(database) if p.status == "current"]
        rows = [row for row in rows if self.object(row)["created_time"] >= since]
        page = self.listing(rows[: self.most_rows], asked)
        is_cut = len(rows) > self.most_rows and not page["has_more"]
        return page | {"request_status": {"type": "incomplete" if is_cut else "complete"}}

    def listing(self, pages, asked):
        self.require(asked.get("page_size", 100) <= 100, asked)
        some, cursor = self.slice(pages, asked.get("start_cursor"))
        results = [*map(self.object, some)]
        return {
            "object": "list",
            "results": results,
            "has_more": bool(cursor),
            "next_cursor": cursor,
        }

    async def markdown(self, page):
        await self.give_body(page.title)
        children = [p for p in self.shared(page) if p.status == "current"]
        tags = [
            f'<{p.kind} url="https://www.notion.so/{p.id}">{p.title}</{p.kind}>'
            for p in children
            if p.kind != "block"
        ]
        unknown = [str(UUID(p.id)) for p in children if p.kind == "block" and p.text]
        text = "\n".join([page.text, *tags])
        return {"markdown": text, "truncated": bool(unknown), "unknown_block_ids": unknown}

    def object(self, page):
        id, parent = str(UUID(page.id)), {"type": "workspace", "workspace": True}
        if above := page.parent:
            parent = {"type": f"{above.kind}_id", f"{above.kind}_id": str(UUID(above.id))}
            if above.kind == "database":
                parent |= {"type": "data_source_id", "data_source_id": parent["database_id"]}
        found = {"object": page.kind, "id": id, "parent": parent}
        found["in_trash"] = page.status == "trashed"
        found["is_archived"] = page.status == "archived"
        if page.kind == "database":
            return found | {"data_sources": [{"id": id, "name": page.title}]}
        title = {"Name": {"id": "title", "type": "title", "title": rich(page.title)}}
        return found | {
            "created_time": f"{2000 + int(page.id, 16) % 4096}-01-01T00:00:00.000Z",
            "last_edited_time": page.details.get(
                "edited", f"2020-01-02T09:{page.version:02}:00.000Z"
            ),
            "created_by": {"object": "user", "id": AUTHOR},
            "properties": title | page.details.get("properties", {}),
            "url": f"https://app.notion.com/p/{page.id}",
        }
