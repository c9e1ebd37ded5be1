"""What the stand-ins for all services share: a loopback server, its faults, and a log."""

import asyncio
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.test_utils import RawTestServer

TOKEN = "s3cret-credential"
BODY = web.RequestKey("body", bytes)


@dataclass(eq=False)
class Account:
    id: str
    email: str
    is_active: bool = True
    hides_email: bool = False
    is_guest: bool = False
    aliases: tuple = ()


@dataclass(eq=False)
class Group:
    id: str
    name: str
    members: list = field(default_factory=list)
    """Accounts, and other groups."""
    is_hidden: bool = False
    """The service does not tell Vouch's account who is in it."""

    @property
    def accounts(self):
        nested = (each.accounts if isinstance(each, Group) else [each] for each in self.members)
        return [*dict.fromkeys(account for accounts in nested for account in accounts)]


@dataclass
class Page:
    id: str
    title: str
    text: str = ""
    parent: "Page | None" = None
    kind: str = "page"
    version: int = 1
    status: str = "current"
    restricted: bool = False
    readers: list = field(default_factory=list)
    """Those whom the page itself names: its restriction in Confluence, its shares in Drive."""
    details: dict = field(default_factory=dict)

    @property
    def ancestors(self):
        return [*self.parent.ancestors, self.parent] if self.parent else []


class StandIn:
    """A service holds `pages` by title. A subclass serves them as its maker documents."""

    page_size = 2
    """Whatever is asked for, so that every listing has several pages."""

    def __init__(self):
        self.pages = {}
        self._by_id = {}
        self.accounts = {}
        self.groups = {}
        self.token = TOKEN
        self.requests = []
        self.bodies = []
        self.mistakes = []
        self.faults = []
        self.hold_after = None
        self.holding = asyncio.Event()
        self._released = asyncio.Event()

    async def __aenter__(self):
        self._server = RawTestServer(self._handle)
        await self._server.start_server()
        self.url = f"http://127.0.0.1:{self._server.port}"
        await self.prepare()
        return self

    async def __aexit__(self, *_):
        self.release()
        await self._server.close()
        assert not self.mistakes

    async def prepare(self):
        self.root = self.put("Handbook", "Welcome to the handbook.", parent=None)

    def new_id(self):
        return str(100 + len(self.pages))

    def put(self, title, text="", **changes):
        """Add a page under the root, or edit it."""
        if title in self.pages:
            page = self.pages[title]
            page.text, page.version = text, page.version + 1
        else:
            page = self.pages[title] = Page(self.new_id(), title, text, getattr(self, "root", None))
            self._by_id[page.id] = page
        vars(page).update(changes)
        return page

    def add_account(self, email, **details):
        id = f"a{len(self.accounts)}"
        self.accounts[id] = Account(id, email, **details)
        return self.accounts[id]

    def add_group(self, name, members=(), **details):
        id = f"g{len(self.groups)}"
        self.groups[id] = Group(id, name, [*members], **details)
        return self.groups[id]

    def move(self, title):
        self.pages[title].parent = self.put("Elsewhere", kind="folder")

    def restrict(self, title):
        self.pages[title].restricted = True

    def delete(self, title):
        self.pages[title].status = "trashed"

    def with_id(self, id):
        return self._by_id.get(id)

    def fail(self, status, when=lambda request: True, times=1_000_000):
        self.faults.append([status, when, times])

    def release(self):
        self.hold_after = None
        self._released.set()

    async def give_body(self, name):
        if self.hold_after is not None and len(self.bodies) >= self.hold_after:
            self.holding.set()
            await self._released.wait()
        self.bodies.append(name)

    def require(self, condition, mistake):
        """What the real service would refuse fails the test, even if the connector carries on."""
        if not condition:
            self.mistakes.append(mistake)
            raise web.HTTPBadRequest

    def slice(self, items, cursor):
        """One page of a listing, and the cursor of the next."""
        start = int(cursor.removeprefix("c+/=")) if cursor else 0
        end = start + self.page_size
        return items[start:end], f"c+/={end}" if end < len(items) else None

    def refusal(self, status):
        return web.Response(status=status, headers={"Retry-After": "0"})

    async def _handle(self, request):
        request[BODY] = await request.read()
        self.requests.append(request)
        for fault in self.faults:
            status, when, times = fault
            if times and when(request):
                fault[2] -= 1
                return self.refusal(status)
        reply = await self.serve(request)
        return web.json_response(reply) if isinstance(reply, dict | list) else reply
