"""Confluence Cloud and Data Center, after Atlassian's descriptions of the REST APIs."""

import re
from base64 import b64encode
from urllib.parse import urlencode

from aiohttp import web

from tests.support.services.base import TOKEN, StandIn

WHEN = "2030-01-02T09:00:00.000Z"


class DataCenter(StandIn):
    context = "/confluence"

    async def prepare(self):
        await super().prepare()
        self.site = self.url + self.context
        self.location = f"confluence+{self.site}/display/HR"
        self.settings = {"confluence_url": self.site, "confluence_token": TOKEN}
        self.space_status = "current"

    def move(self, title):
        self.pages[title].parent = None

    def close(self):
        self.space_status = "archived"

    def attach(self, page, name, text):
        return self.put(name, text, kind="attachment", parent=self.pages[page])

    def is_later_page(self, request):
        return "cursor" in request.query or "start" in request.query

    def authorization(self):
        return f"Bearer {self.token}"

    def refusal(self, status):
        if status == 429:
            return web.Response(
                status=403, text="Rate limit exceeded", headers={"Retry-After": "0"}
            )
        return super().refusal(status)

    async def serve(self, request):
        self.require(request.path.startswith(f"{self.context}/"), request.path)
        path, query = request.path.removeprefix(self.context), request.query
        if request.headers.get("Authorization") != self.authorization():
            return self.stranger(path)
        if path == "/rest/api/user/current":
            return {"type": "known", "displayName": "Vouch reader"}
        if path == "/rest/api/content/search":
            return self.search(query)
        if found := re.fullmatch(r"/rest/api/content/(\d+)/restriction/byOperation/read", path):
            return self.readers(self.find(found[1]))
        return await self.route(path, query)

    def stranger(self, path):
        """A bad token makes one anonymous, and to such a visitor the site is empty."""
        if path == "/rest/api/user/current":
            return {"type": "anonymous", "displayName": "Anonymous"}
        raise web.HTTPNotFound

    async def route(self, path, query):
        if path == "/rest/api/space/HR":
            return {"key": "HR", "status": self.space_status}
        if found := re.fullmatch(r"/rest/api/content/(\d+)", path):
            if query["expand"] == "space":
                return {"space": {"key": "HR"}}
            self.require(query["expand"] == "body.storage", query)
            return await self.body(found[1])
        if found := re.fullmatch(r"/download/attachments/(\d+)", path):
            self.require(query["version"], query)
            return await self.download(found[1])
        raise web.HTTPNotFound

    def find(self, id):
        if not (page := self.with_id(id)) or page.status == "trashed":
            raise web.HTTPNotFound
        return page

    async def body(self, id):
        await self.give_body((page := self.find(id)).title)
        storage = page.text if page.text.startswith("<") else f"<p>{page.text}</p>"
        return {"id": id, "body": {"storage": {"value": storage, "representation": "storage"}}}

    async def download(self, id):
        await self.give_body((file := self.find(id)).title)
        return web.Response(text=file.text)

    def readers(self, page):
        """Its own only, as Confluence tells them."""
        if page.details.get("rights_hidden"):
            raise web.HTTPForbidden
        groups = [{"type": "group", "name": "board"}] if page.restricted else []
        restrictions = {"user": {"results": []}, "group": {"results": groups}}
        return {"operation": "read", "restrictions": restrictions}

    def listed(self, kind):
        return [p for p in self.pages.values() if p.kind == kind and p.status != "trashed"]

    def search(self, query):
        cql = re.fullmatch(r'space="HR" and type=(page|attachment) order by created', query["cql"])
        self.require(cql, query["cql"])
        some, following = self.search_page(self.listed(cql[1]), query)
        links = {"next": f"/rest/api/content/search?{urlencode({**query, **following})}"}
        results = [self.content(page, query["expand"].split(",")) for page in some]
        return {"results": results, "size": len(results), "_links": links if following else {}}

    def search_page(self, pages, query):
        """The page is capped, while `next` counts on from the limit that was asked for."""
        start, limit = int(query.get("start", 0)), int(query["limit"])
        some = pages[start : start + self.page_size]
        return some, {"start": start + limit} if start + limit < len(pages) else {}

    def content(self, page, expand):
        links = {"webui": f"/spaces/HR/pages/{page.id}"}
        if page.kind == "attachment":
            links["download"] = f"/download/attachments/{page.id}?version={page.version}&api=v2"
        found = {"id": page.id, "title": page.title, "status": page.status, "_links": links}
        if "version" in expand:
            found["version"] = {"number": page.version, "when": WHEN}
        if "ancestors" in expand:
            found["ancestors"] = [{"id": each.id} for each in page.ancestors]
        if "container" in expand:
            found["container"] = {"id": page.parent.id}
            found["extensions"] = {"fileSize": page.details.get("size", len(page.text))}
        if "restrictions.read.restrictions.group" in expand and "rights_hidden" not in page.details:
            found["restrictions"] = {"read": self.readers(page)}
        return found


class Cloud(DataCenter):
    """Reached as a token with scopes must reach it, under a prefix that its links lack."""

    context = "/ex/confluence/cloud-id/wiki"
    media_url = None

    async def prepare(self):
        await super().prepare()
        self.site = f"{self.url}/wiki"
        self.location = f"confluence+{self.site}/spaces/HR/overview"
        self.settings |= {
            "confluence_url": self.site,
            "confluence_api_url": self.url + self.context,
            "confluence_email": "vouch@example.com",
        }

    move = StandIn.move
    refusal = StandIn.refusal

    def authorization(self):
        return "Basic " + b64encode(f"vouch@example.com:{self.token}".encode()).decode()

    def stranger(self, path):
        raise web.HTTPUnauthorized

    def search_page(self, pages, query):
        self.require("start" not in query, "Cloud pages a search by cursor")
        some, cursor = self.slice(pages, query.get("cursor"))
        return some, {"cursor": cursor} if cursor else {}

    async def route(self, path, query):
        self.require(int(query.get("limit", 25)) <= 250, query)
        if path == "/api/v2/spaces":
            space = {"id": "7", "key": "HR", "status": self.space_status}
            is_asked = query.get("keys") == "HR" or query.get("ids") == "7"
            return {"results": [space] if is_asked else [], "_links": {}}
        if path == "/api/v2/spaces/7/pages":
            # Unless told otherwise, it lists archived pages too.
            statuses = query.getall("status", ["current", "archived"])
            pages = [page for page in self.listed("page") if page.status in statuses]
            some, cursor = self.slice(pages, query.get("cursor"))
            following = f"/wiki{path}?{urlencode({**query, 'cursor': cursor})}"
            links = {"next": following} if cursor else {}
            return {"results": [*map(self.page, some)], "_links": links}
        if found := re.fullmatch(r"/api/v2/pages/(\d+)/ancestors", path):
            return {
                "results": [{"id": p.id, "type": p.kind} for p in self.find(found[1]).ancestors]
            }
        if found := re.fullmatch(r"/api/v2/pages/(\d+)", path):
            if "body-format" not in query:
                return self.page(self.find(found[1]))
            self.require(query["body-format"] == "storage", query)
            return await self.body(found[1])
        if found := re.fullmatch(r"/rest/api/content/\d+/child/attachment/(\d+)/download", path):
            if self.media_url:
                raise web.HTTPFound(f"{self.media_url}/file/{found[1]}?signature=a%2Fb")
            return await self.download(found[1])
        if path.startswith("/download/"):
            raise web.HTTPUnauthorized
        self.require(not path.startswith("/rest/api/"), f"{path} is retired")
        raise web.HTTPNotFound

    def page(self, page):
        return self.content(page, ()) | {
            "spaceId": "7",
            "parentId": page.parent and page.parent.id,
            "parentType": page.parent and page.parent.kind,
            "version": {"number": page.version, "createdAt": WHEN},
        }
