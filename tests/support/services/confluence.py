"""Confluence Cloud and Data Center, after Atlassian's descriptions of the REST APIs.

Every reply holds only what Vouch's account may view. A page that it may not is in no listing, and
gives 404.
"""

import re
from base64 import b64encode
from urllib.parse import urlencode

from aiohttp import web

from tests.support.services.base import TOKEN, Account, Group, StandIn

WHEN = "2030-01-02T09:00:00.000Z"
ANONYMOUS, LICENSED = "anonymous-users", "all-licensed-users"


class DataCenter(StandIn):
    context = "/confluence"
    is_space_admin = True
    lists_emails = True
    """Older releases give an address only in a profile."""
    unlisted = ()
    """Before release 10.1, the list of users misses some (CONFSERVER-95999)."""

    async def prepare(self):
        await super().prepare()
        self.site = self.url + self.context
        self.location = f"confluence+{self.site}/display/HR"
        self.settings = {"confluence_url": self.site, "confluence_token": TOKEN}
        self.space_status = "current"
        self.me = self.add_account("vouch@example.com")
        self.staff = self.add_group("confluence-users", [self.me])
        self.viewers = [self.staff]
        """Who may view the space: accounts, groups, and ANONYMOUS."""
        self.exporters = []
        """They hold another permission in the space, which does not let them view it."""

    def move(self, title):
        self.pages[title].parent = None

    def restrict(self, title):
        """Vouch's account stays among its readers."""
        self.pages[title].readers = [self.add_group("board"), self.me]

    def hide(self, title):
        self.pages[title].readers = [self.add_group("board")]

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
        self.check_scopes(path)
        if path == "/rest/api/user/current":
            return self.user(self.me) | {"displayName": "Vouch reader"}
        if path == "/rest/api/user":
            if not (account := self.accounts.get(query[self.user_parameter])):
                raise web.HTTPNotFound
            return self.user(account, query)
        if path == "/rest/api/content/search":
            return self.search(query)
        if found := re.fullmatch(r"/rest/api/content/(\d+)/restriction/byOperation/read", path):
            return self.restriction(self.find(found[1]), query)
        return await self.route(path, query)

    def check_scopes(self, path):
        """A personal access token has none."""

    def stranger(self, path):
        """A bad token makes one anonymous, and to such a visitor the site is empty."""
        if path == "/rest/api/user/current":
            return {"type": "anonymous", "displayName": "Anonymous"}
        raise web.HTTPNotFound

    async def route(self, path, query):
        if path == "/rest/api/space/HR" and self.views_space():
            return {"key": "HR", "status": self.space_status}
        if found := re.fullmatch(r"/rest/api/space/HR/permissions(/anonymous)?", path):
            return self.space_permissions(anonymous=bool(found[1]))
        if path == "/rest/api/user/list":
            listed = [each for each in self.accounts.values() if each not in self.unlisted]
            return self.by_offset(listed, query, lambda account: self.user(account, query))
        if found := re.fullmatch(r"/rest/mobile/1.0/profile/(\w+)", path):
            account = self.accounts[found[1].removeprefix("user_")]
            return {"userName": found[1]} | (
                {} if account.hides_email else {"email": account.email}
            )
        if found := re.fullmatch(r"/rest/api/group/(.+)/member", path):
            return self.members(next(g for g in self.groups.values() if g.name == found[1]), query)
        if found := re.fullmatch(r"/rest/api/content/(\d+)/child/attachment", path):
            files = [each for each in self.listed("attachment") if each.parent.id == found[1]]
            return self.by_offset(files, query, lambda f: self.content(f, query["expand"]))
        if found := re.fullmatch(r"/rest/api/content/(\d+)", path):
            if "body" not in query["expand"]:
                return self.content(self.find(found[1]), query["expand"])
            self.require(query["expand"] == "body.storage", query)
            return await self.body(found[1])
        if found := re.fullmatch(r"/download/attachments/(\d+)", path):
            self.require(query["version"], query)
            return await self.download(found[1])
        raise web.HTTPNotFound

    def names_me(self, readers):
        return any(
            self.me in each.accounts if isinstance(each, Group) else each is self.me
            for each in readers
        )

    def views_space(self):
        return self.names_me(self.viewers) or bool({ANONYMOUS, LICENSED} & {*self.viewers})

    def views(self, page):
        line = [*page.ancestors, page]
        return page.status != "trashed" and all(self.names_me(p.readers) for p in line if p.readers)

    def find(self, id):
        if not ((page := self.with_id(id)) and self.views(page)):
            raise web.HTTPNotFound
        return page

    def listed(self, kind):
        return [page for page in self.pages.values() if page.kind == kind and self.views(page)]

    async def body(self, id):
        await self.give_body((page := self.find(id)).title)
        storage = page.text if page.text.startswith("<") else f"<p>{page.text}</p>"
        return {"id": id, "body": {"storage": {"value": storage, "representation": "storage"}}}

    async def download(self, id):
        await self.give_body((file := self.find(id)).title)
        return web.Response(text=file.text)

    def by_offset(self, items, query, describe):
        """The limit that it reports is the one that it applied."""
        start, limit = int(query.get("start", 0)), min(int(query.get("limit", 200)), self.page_size)
        some = [*map(describe, items[start : start + limit])]
        return {"results": some, "start": start, "limit": limit, "size": len(some), "_links": {}}

    def restriction(self, page, query):
        """Its own only, as Confluence tells them. One start and limit serve both lists."""
        if page.details.get("rights_hidden"):
            raise web.HTTPForbidden
        users = [each for each in page.readers if isinstance(each, Account)]
        groups = [each for each in page.readers if isinstance(each, Group)]
        restrictions = {
            "user": self.by_offset(users, query, self.user),
            "group": self.by_offset(groups, query, self.group),
        }
        return {"operation": "read", "restrictions": restrictions}

    user_parameter = "key"

    def user(self, account, query=()):
        name = account.email.partition("@")[0].title()
        found = {"type": "known", "userKey": account.id, "username": f"user_{account.id}"}
        if "status" in dict(query).get("expand", ""):
            found["status"] = "current" if account.is_active else "deactivated"
        if self.lists_emails and not account.hides_email:
            found["email"] = account.email
        return found | {"displayName": name}

    def group(self, group):
        return {"type": "group", "name": group.name}

    def members(self, group, query):
        """Those of nested groups are among them, and so are deactivated accounts."""
        if group.is_hidden:
            raise web.HTTPForbidden
        self.require(int(query.get("limit", 200)) <= 200, query)
        self.require(self.user_parameter == "key" or "status" not in query.get("expand", ""), query)
        return self.by_offset(group.accounts, query, lambda account: self.user(account, query))

    def space_permissions(self, anonymous):
        """From release 9.1, as a bare list. An account that is not the space's admin gets 500."""
        if not self.is_space_admin:
            raise web.HTTPInternalServerError(headers={"Retry-After": "0"})

        def subject(holder):
            if isinstance(holder, Account):
                return {"type": "user", "userKey": holder.id}
            return {"type": "anonymous"} if holder == ANONYMOUS else self.group(holder)

        return [
            {
                "operation": {"operationKey": operation, "targetType": "space"},
                "subject": subject(holder),
                "spaceKey": "HR",
            }
            for operation, holders in (("read", self.viewers), ("export", self.exporters))
            for holder in holders
            if (holder == ANONYMOUS) == anonymous
        ]

    def search(self, query):
        """A search reads an index, which lacks the `unsearchable` while it is being rebuilt."""
        cql = re.fullmatch(r'space="HR" and type=(page|attachment) order by created', query["cql"])
        self.require(cql, query["cql"])
        some, following = self.search_page(self.searchable(cql[1]), query)
        links = {"next": f"/rest/api/content/search?{urlencode({**query, **following})}"}
        results = [self.content(page, query["expand"]) for page in some]
        return {"results": results, "size": len(results), "_links": links if following else {}}

    def searchable(self, kind):
        return [page for page in self.listed(kind) if "unsearchable" not in page.details]

    def search_page(self, pages, query):
        """The page is capped, while `next` counts on from the limit that was asked for."""
        start, limit = int(query.get("start", 0)), int(query["limit"])
        some = pages[start : start + min(limit, self.page_size)]
        return some, {"start": start + limit} if start + limit < len(pages) else {}

    def content(self, page, expand):
        expand, links = expand.split(","), {"webui": f"/spaces/HR/pages/{page.id}"}
        if page.kind == "attachment":
            links["download"] = f"/download/attachments/{page.id}?version={page.version}&api=v2"
        found = {"id": page.id, "title": page.title, "status": page.status, "_links": links}
        if "space" in expand:
            found["space"] = {"key": "HR"}
        if "version" in expand:
            found["version"] = {"number": page.version, "when": WHEN}
        if "history" in expand:
            found["history"] = {"createdBy": self.user(page.details.get("author", self.me))}
        if "ancestors" in expand:
            found["ancestors"] = [{"id": each.id} for each in page.ancestors]
        if "container" in expand:
            found["container"] = {"id": page.parent.id}
            found["extensions"] = {"fileSize": page.details.get("size", len(page.text))}
        if "restrictions.read.restrictions.group" in expand and "rights_hidden" not in page.details:
            found["restrictions"] = {"read": self.restriction(page, {})}
        return found


class Cloud(DataCenter):
    """Reached as a token with scopes must reach it, under a prefix that its links lack."""

    context = "/ex/confluence/cloud-id/wiki"
    media_url = None
    scopes = None
    """None grants them all."""
    has_roles = False
    """Such a site gives a space's viewers a role, and may give one to LICENSED."""
    flattens_roles = False
    """Such a site lists what its roles grant as permissions, and spells a class in capitals."""
    SCOPES = (
        (r"/rest/api/group/.*", "group user"),
        (r"/rest/api/group", "group"),
        (r".*/download", "attachment"),
        (r"/rest/api/.*", "content-details"),
        (r".*/ancestors", "content.metadata"),
        (r".*/(space-roles|role-assignments)", "space.permission"),
        (r".*/pages.*", "page"),
        (r".*", "space"),
    )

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
    user_parameter = "accountId"

    def authorization(self):
        return "Basic " + b64encode(f"vouch@example.com:{self.token}".encode()).decode()

    def stranger(self, path):
        raise web.HTTPUnauthorized

    def check_scopes(self, path):
        needed = next(names for pattern, names in self.SCOPES if re.fullmatch(pattern, path))
        if self.scopes and not {f"read:{n}:confluence" for n in needed.split()} <= self.scopes:
            refusal = '{"code":401,"message":"Unauthorized; scope does not match"}'
            raise web.HTTPUnauthorized(text=refusal, content_type="application/json")

    def user(self, account, query=()):
        return {
            "type": "known",
            "accountId": account.id,
            "accountType": "atlassian",
            "email": "" if account.hides_email else account.email,
            "displayName": account.email.partition("@")[0].title(),
            "isExternalCollaborator": account.is_guest,
        }

    def group(self, group):
        return {"type": "group", "name": group.name, "id": group.id}

    def search_page(self, pages, query):
        self.require("start" not in query, "Cloud pages a search by cursor")
        some, cursor = self.slice(pages, query.get("cursor"))
        return some, {"cursor": cursor} if cursor else {}

    def by_cursor(self, path, query, items, describe=lambda item: item):
        some, cursor = self.slice(items, query.get("cursor"))
        following = f"/wiki{path}?{urlencode({**query, 'cursor': cursor})}"
        return {"results": [*map(describe, some)], "_links": {"next": following} if cursor else {}}

    async def route(self, path, query):
        self.require(int(query.get("limit", 25)) <= 250, query)
        if path == "/api/v2/spaces":
            space = {"id": "7", "key": "HR", "status": self.space_status}
            is_asked = query.get("keys") == "HR" or query.get("ids") == "7"
            return {"results": [space] if is_asked and self.views_space() else [], "_links": {}}
        if path == "/api/v2/spaces/7/pages":
            # Unless told otherwise, it lists archived pages too.
            statuses = query.getall("status", ["current", "archived"])
            pages = [page for page in self.listed("page") if page.status in statuses]
            return self.by_cursor(path, query, pages, self.page)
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
        return self.route_rights(path, query)

    def route_rights(self, path, query):
        holders = ("read", self.viewers), ("export", self.exporters)
        if path == "/api/v2/spaces/7/permissions":
            granted = [
                {
                    "principal": {"type": kind, "id": id},
                    "operation": {"key": key, "targetType": "space"},
                }
                for key, each in holders
                for kind, id in self.principals(key, each)
            ]
            return self.by_cursor(path, query, granted)
        if path == "/api/v2/spaces/7/role-assignments" and self.has_roles:
            assigned = [
                {"principal": {"principalType": kind.upper(), "principalId": id}, "roleId": key}
                for key, each in holders
                for kind, id in map(_principal, each)
            ]
            return self.by_cursor(path, query, assigned)
        if path == "/api/v2/space-roles" and self.has_roles:
            roles = [{"id": key, "spacePermissions": [f"{key}/space"]} for key, _ in holders]
            return self.by_cursor(path, query, roles)
        if path == "/rest/api/search/user":
            # Unless asked for more, it gives the licensed accounts alone.
            self.require(query["cql"] == "type=user", query)
            licensed = [a for a in self.accounts.values() if a.is_active and not a.is_guest]
            return self.by_offset(licensed, query, lambda account: {"user": self.user(account)})
        if path == "/rest/api/group":
            return self.by_offset([*self.groups.values()], query, self.group)
        if found := re.fullmatch(r"/rest/api/group/(\w+)/membersByGroupId", path):
            return self.members(self.groups[found[1]], query)
        self.require(not path.startswith("/rest/api/"), f"{path} is retired")
        raise web.HTTPNotFound

    def principals(self, role, holders):
        if self.has_roles and not self.flattens_roles:
            return [("role", role)]
        return [
            ("access-class", id.upper().replace("-", "_")) if kind == "access_class" else (kind, id)
            for kind, id in map(_principal, holders)
        ]

    def page(self, page):
        return self.content(page, "") | {
            "spaceId": "7",
            "parentId": page.parent and page.parent.id,
            "parentType": page.parent and page.parent.kind,
            "version": {"number": page.version, "createdAt": WHEN},
        }


def _principal(holder):
    if isinstance(holder, str):
        return "access_class", holder
    return "user" if isinstance(holder, Account) else "group", holder.id
