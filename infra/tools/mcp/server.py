"""A server that is kept connected, and its tools as the executor calls them."""

import asyncio
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import structlog
from mcp import Client, types

from infra.approvals.slots import Slots
from infra.approvals.tool import Output, ToolChanged, ToolFailure
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.postgres.queue import backoff
from infra.retry import retry
from infra.telemetry.metrics import FAILURES
from infra.text import shorten
from infra.tools.mcp.calls import failure_of, send
from infra.tools.mcp.config import ServerConfig
from infra.tools.mcp.connection import connect, explain, is_timeout, list_tools
from infra.tools.mcp.spec import spec_of, version_of

log = structlog.get_logger()

RELIST_SECONDS = 30
# A second apart, so that a server that has just died has time to come back.
_LISTING_TRIES = 25


@dataclass(frozen=True)
class McpTool:
    server: "Server"
    name: str
    spec: ToolSpec

    @property
    def slots(self) -> Slots:
        return self.server.slots

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        return await self.server.call(self, text)


class Server:
    """`ruled` are the tools that the settings name. Should one go missing, none is offered:
    under a new name it would escape its approvers or its quorum.
    """

    def __init__(
        self, name: str, config: ServerConfig, settings: Settings, ruled: Collection[str] = ()
    ) -> None:
        self.name = name
        self.slots = Slots(f"{name}.*", config.concurrency or max(1, settings.workers // 4))
        self.tools: list[McpTool] = []
        self.left_out: dict[str, str] = {}
        """The tools that cannot be used, each with the reason."""
        self.missing: list[str] = []
        """The tools that the settings name and the server does not list."""
        self.problem: str | None = "it has not answered yet"
        self.tried = asyncio.Event()
        self._config = config
        self._settings = settings
        self._ruled = {*ruled, *config.tools} - {"*"}
        self._client: Client | None = None
        self._listed: dict[str, types.Tool] | None = None
        self._calls = 0
        self._in_doubt = asyncio.Event()

    async def keep_connected(self) -> None:
        """Runs until cancelled. While the server is down it has no tools."""
        failures = 0
        while True:
            try:
                async with connect(self._config, shows_errors=self._settings.log_text) as client:
                    self._adopt(await list_tools(client))
                    self._client, failures = client, 0
                    await self._watch(client)
            except Exception as error:
                self.problem = explain(error, self._config)
            self._client, self._listed, self.tools = None, None, []
            self.tried.set()
            FAILURES.labels(self.slots.name).inc()
            log.warning("mcp_server_down", server=self.name, reason=self.problem)
            await asyncio.sleep(backoff(failures))
            failures += 1

    async def call(self, tool: McpTool, text: str) -> Output:
        """Send a call once, if the server still defines the tool as the card did."""
        try:
            client, listed = await retry(
                self._list_now,
                tries=_LISTING_TRIES,
                when=lambda error: not is_timeout(error),
                longest_pause=1,
            )
        except Exception as error:
            raise ToolFailure(
                "The server {server} is down. Nothing ran.", server=self.name
            ) from error
        now = listed.get(tool.name)
        if not now or version_of(now, self._config) != tool.spec.version:
            self._adopt(listed)
            raise ToolChanged
        seconds = self._config.timeout_seconds
        try:
            with self._using():
                return await send(client, tool.name, text, seconds)
        except Exception as error:
            raise failure_of(error, self.name, seconds) from error

    async def _list_now(self) -> tuple[Client, dict[str, types.Tool]]:
        with self._using():
            if not (client := self._client):
                raise VouchError("It is not connected.")
            return client, await list_tools(client)

    @contextmanager
    def _using(self) -> Iterator[None]:
        self._calls += 1
        try:
            yield
        except Exception:
            self._in_doubt.set()
            raise
        finally:
            self._calls -= 1

    async def _watch(self, client: Client) -> None:
        """List again now and then, which also shows whether the connection is alive."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(RELIST_SECONDS):
                    await self._in_doubt.wait()
            self._in_doubt.clear()
            # A busy server may not answer, and reconnecting would cut off its calls.
            if not self._calls:
                self._adopt(await list_tools(client))

    def _adopt(self, listed: dict[str, types.Tool]) -> None:
        if listed == self._listed:
            return
        wanted = {name: tool for name, tool in listed.items() if self._config.lists(name)}
        self._listed, self.problem, self.tools, self.left_out = listed, None, [], {}
        self.missing = sorted(self._ruled - wanted.keys())
        if self.missing:
            self.problem = f"the settings name {', '.join(self.missing)}, which it does not offer"
            log.error("mcp_rule_matches_nothing", server=self.name, tools=self.missing)
            wanted = {}
        for name, tool in wanted.items():
            needs_card = f"{self.name}.{name}" not in self._settings.tools_without_card
            try:
                spec = spec_of(tool, self.name, self._config, needs_card=needs_card)
                self.tools.append(McpTool(self, name, spec))
            except ValueError as reason:
                self.left_out[ascii(shorten(name, 128))[1:-1]] = str(reason)
        log.info("mcp_tools", server=self.name, tools=len(self.tools), left_out=[*self.left_out])
        self.tried.set()
