"""A server that is kept connected, and its tools as the executor calls them."""

import asyncio
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import structlog
from mcp import Client, types
from mcp.client.oauth import Challenge

from infra.approvals.slots import Slots
from infra.approvals.tool import Output, ToolChanged, ToolFailure
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings, variable_of
from infra.errors import VouchError
from infra.postgres.queue import backoff
from infra.retry import retry
from infra.telemetry.metrics import FAILURES
from infra.text import shorten
from infra.tools.mcp.calls import failure_of, send
from infra.tools.mcp.config import ServerConfig
from infra.tools.mcp.connection import Denied, connect, explain, innermost, is_timeout, list_tools
from infra.tools.mcp.oauth.discovery import offers_sign_in
from infra.tools.mcp.spec import sign_in_spec, spec_of, version_of

log = structlog.get_logger()

RELIST_SECONDS = 30
# A second apart, so that a server that has just died has time to come back.
_LISTING_TRIES = 25


@dataclass(frozen=True)
class Offer:
    """What Vouch makes of a server's list of tools."""

    specs: dict[str, ToolSpec] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The tools that cannot be used, each with the reason."""
    missing: list[str] = field(default_factory=list)
    """The tools that the settings name and the server does not list."""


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


@dataclass(frozen=True)
class SignInTool:
    """Stands for a server that each person signs in to. Their sign-in decides its card."""

    slots: Slots
    spec: ToolSpec

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        return Output("The account is connected.")


class Server:
    """`ruled` are the tools that the settings name. Should one go missing, none is offered:
    under a new name it would escape its approvers or its quorum.
    """

    def __init__(
        self, name: str, config: ServerConfig, settings: Settings, ruled: Collection[str] = ()
    ) -> None:
        self.name = name
        self.slots = Slots(f"{name}.*", config.concurrency or max(1, settings.workers // 4))
        self.tools: list[McpTool | SignInTool] = []
        self.offer = Offer()
        self.is_personal = False
        self.challenge: Challenge | None = None
        """How it asked for a sign-in."""
        self.problem: str | None = "it has not answered yet"
        self.tried = asyncio.Event()
        self.config = config
        self._settings = settings
        self._ruled = {*ruled, *config.tools} - {"*"}
        self._client: Client | None = None
        self._listed: dict[str, types.Tool] | None = None
        self._calls = 0
        self._in_doubt = asyncio.Event()

    async def keep_connected(self) -> None:
        """While the server is down it has no tools. Ends only if people sign in to it."""
        failures = 0
        while not self.config.wants_sign_in:
            try:
                async with connect(self.config, shows_errors=self._settings.log_text) as client:
                    self._adopt(await list_tools(client))
                    self._client, failures = client, 0
                    await self._watch(client)
            except Exception as error:
                self._client, self._listed, self.tools = None, None, []
                if await self._asks_for_sign_in(innermost(error)):
                    break
                self.problem = explain(error, self.config)
            self.tried.set()
            FAILURES.labels(self.slots.name).inc()
            log.warning("mcp_server_down", server=self.name, reason=self.problem)
            await asyncio.sleep(backoff(failures))
            failures += 1
        self._become_personal()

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
        if not now or version_of(now, self.config, personal=False) != tool.spec.version:
            self._adopt(listed)
            raise ToolChanged
        seconds = self.config.timeout_seconds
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

    def offer_of(self, listed: Mapping[str, types.Tool]) -> Offer:
        wanted = {name: tool for name, tool in listed.items() if self.config.lists(name)}
        offer = Offer(missing=sorted(self._ruled - wanted.keys()))
        if offer.missing:
            log.error("mcp_rule_matches_nothing", server=self.name, tools=offer.missing)
            return offer
        for name, tool in wanted.items():
            needs_card = f"{self.name}.{name}" not in self._settings.tools_without_card
            try:
                offer.specs[name] = spec_of(
                    tool, self.name, self.config, needs_card=needs_card, personal=self.is_personal
                )
            except ValueError as reason:
                offer.left_out[ascii(shorten(name, 128))[1:-1]] = str(reason)
        return offer

    def _adopt(self, listed: dict[str, types.Tool]) -> None:
        if listed == self._listed:
            return
        self._listed, self.offer, self.problem = listed, self.offer_of(listed), None
        self.tools = [McpTool(self, name, spec) for name, spec in self.offer.specs.items()]
        if missing := self.offer.missing:
            self.problem = f"the settings name {', '.join(missing)}, which it does not offer"
        left_out = [*self.offer.left_out]
        log.info("mcp_tools", server=self.name, tools=len(self.tools), left_out=left_out)
        self.tried.set()

    async def _asks_for_sign_in(self, error: BaseException) -> bool:
        """Headers that it refuses are a fault to mend, and no reason to ask everyone to sign in."""
        if isinstance(error, Denied) and error.challenge and not self.config.headers:
            self.challenge = error.challenge
            return await offers_sign_in(error.challenge)
        return False

    def _become_personal(self) -> None:
        """From now on each person connects by themselves, and sees their own list of tools."""
        self.is_personal, self.problem, self.tools = True, None, []
        if unset := [
            name for name in ("public_url", "token_key") if not getattr(self._settings, name)
        ]:
            needed = " and ".join(map(variable_of, unset))
            self.problem = f"it asks each person to sign in, which needs {needed}"
            log.warning("mcp_server_down", server=self.name, reason=self.problem)
        else:
            self.tools = [SignInTool(self.slots, sign_in_spec(self.name, self.config))]
        self.tried.set()
