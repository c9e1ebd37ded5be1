"""The local Slack as one object: start it, act as its people, and look at what the bot did."""

import inspect
import time
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

from aiohttp import web

from infra.errors import VouchError
from infra.localslack import directory
from infra.localslack.api.endpoint import WebApi
from infra.localslack.browser.page import Page
from infra.localslack.faults import Call, Faults
from infra.localslack.sampleweb.tavily import SampleWeb
from infra.localslack.user import User
from infra.localslack.workspace import Workspace

HOST = "127.0.0.1"
REQUEST_BYTES = 100 * 1024 * 1024
Found = TypeVar("Found")


class LocalSlack(Workspace):
    def __init__(self, port: int = 0, *, suggestions: Sequence[str] = ()) -> None:
        """The page offers the suggestions as questions to ask."""
        super().__init__()
        self.faults = Faults()
        self.api = WebApi(self, self.faults)
        self.web = SampleWeb(self, self.faults)

        self.bot_token = self.api.bot_token
        self.app_token = self.api.app_token
        self.signing_secret = self.delivery.signing_secret
        self.search_key = self.web.key
        self.searches = self.web.queries
        self.calls = self.api.calls

        self.member = self.user(directory.MEMBER)
        self.colleague = self.user(directory.COLLEAGUE)
        self.approver = self.user(directory.APPROVER)
        self.second_approver = self.user(directory.SECOND_APPROVER)
        self.admin = self.user(directory.ADMIN)
        self.expert = self.user(directory.EXPERT)
        self.guest = self.user(directory.GUEST)
        self.outsider = self.user(directory.OUTSIDER)
        self.other_bot = self.user(directory.OTHER_BOT)
        self.workflow = self.user(directory.WORKFLOW)

        self._port = port
        self._page = Page(self, suggestions)
        app = web.Application(client_max_size=REQUEST_BYTES)
        app.add_routes([*self.api.routes(), *self.web.routes(), *self._page.routes()])
        app.add_routes([web.get("/socket", self.delivery.accept)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)

    async def __aenter__(self) -> Self:
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, HOST, self._port, backlog=1024).start()
        except OSError as error:
            await self._runner.cleanup()
            raise VouchError(
                f"The local Slack cannot listen on {HOST}:{self._port} ({error.strerror}). "
                "Choose another port."
            ) from error
        self.url = f"http://{HOST}:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self.faults.clear()
        await self.delivery.close_sockets()
        await self._runner.cleanup()
        await self.delivery.close()

    @property
    def page_url(self) -> str:
        """Whoever has this address can act as anyone in the workspace."""
        return f"{self.url}/?token={self._page.token}"

    @property
    def api_url(self) -> str:
        return f"{self.url}/api/"

    @property
    def search_url(self) -> str:
        return self.url

    @property
    def request_url(self) -> str | None:
        """Where payloads go as signed HTTP requests. With None, they go over Socket Mode."""
        return self.delivery.request_url

    @request_url.setter
    def request_url(self, url: str | None) -> None:
        self.delivery.request_url = url

    @property
    def connections(self) -> int:
        return len(self.delivery.sockets)

    def user(self, id: str) -> User:
        return User(self, id)

    def calls_to(self, method: str) -> list[Call]:
        return list(self.api.calls_by_method[method])

    async def until(self, look: Callable[[], Found | None], within: float = 15) -> Found:
        """Returns the first true value of `look`, which runs again on every change."""
        deadline = time.monotonic() + within
        while not (found := look()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {within} s for {_source(look)}\n{self._recent()}")
            # It may also be looking at something outside Slack.
            await self.next_change(within=0.1)
        return found

    def _recent(self) -> str:
        ephemerals = [message for shown in self.ephemerals.values() for message in shown]
        messages = sorted([*self.messages.values(), *ephemerals], key=lambda m: m.ts)[-10:]
        lines = [f"Open sockets: {self.connections}", "Last messages:"]
        for m in messages:
            private = f" (only for {m.only_for})" if m.only_for else ""
            lines.append(f"  {m.thread_id} {self.name_of(m.user)}{private} {m!r}")
        lines.append("Last calls:")
        for call in self.calls[-15:]:
            lines.append(f"  {call.method} {call.response if call.error else call.fault or 'ok'}")
        return "\n".join(lines)


def _source(function: Callable[[], object]) -> str:
    try:
        return inspect.getsource(function).strip()
    except (OSError, TypeError):
        return repr(function)
