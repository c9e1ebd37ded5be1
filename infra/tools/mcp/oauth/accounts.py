"""Each person's accounts: which they have connected, and the tools that act as them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcp import types
from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)
from pydantic import BaseModel, SecretStr

from infra.approvals.slots import Slots
from infra.approvals.tool import Output, SignInNeeded, Tool, ToolChanged, ToolFailure
from infra.approvals.types import ToolSpec
from infra.conversations import audit
from infra.conversations.people import connections
from infra.postgres.database import Queries
from infra.tools.mcp.calls import failure_of, send
from infra.tools.mcp.config import OAuthConfig
from infra.tools.mcp.connection import connect, innermost, list_tools
from infra.tools.mcp.oauth.vault import Vault
from infra.tools.mcp.server import Server, SignInTool
from infra.tools.mcp.spec import version_of

CALLBACK_PATH = "/oauth/{issuer_hash}/callback"


class Account(BaseModel, frozen=True):
    url: str
    """Its tokens are under this, and can be revoked even after the server has left the settings."""
    tools: dict[str, types.Tool] = {}
    """As last listed for this person, so that a turn need not ask the server."""
    needs_sign_in: bool = False
    challenge: Challenge | None = None
    """What the server last asked for and did not get, such as another scope."""


@dataclass(frozen=True)
class OwnTool:
    accounts: "Accounts"
    server: Server
    member: str
    name: str
    spec: ToolSpec

    @property
    def slots(self) -> Slots:
        return self.server.slots

    async def run(self, text: str, files: Mapping[str, bytes]) -> Output:
        return await self.accounts.call(self, text)


class Accounts:
    def __init__(
        self, db: Queries, servers: Sequence[Server], public_url: str, key: SecretStr
    ) -> None:
        self.db = db
        self.public_url = public_url
        self.servers = {server.name: server for server in servers}
        self.vault = Vault(db, key)
        self.app = OAuthApp(
            "Vouch",
            store=self.vault,
            redirect_uri=public_url + CALLBACK_PATH,
            server_settings={
                config.url: _settings(config.oauth)
                for server in servers
                if (config := server.config).url and config.oauth
            },
        )

    def auth(self, server: Server, member: str) -> UserAuth:
        return self.app.auth(server.config.url or "", user_id=member)

    async def get(self, server: str, member: str) -> Account | None:
        stored = await self.vault.get(_key(server, member))
        return Account.model_validate_json(stored) if stored else None

    async def tools_of(self, member: str, sign_in: ToolSpec) -> list[Tool]:
        """What a server has for this person. A model is offered the sign-in or else the rest."""
        server = self.servers[sign_in.server]
        account = await self.get(server.name, member)
        if not account or account.url != server.config.url:
            return [SignInTool(server.slots, sign_in)]
        is_due = account.needs_sign_in
        own = (
            OwnTool(self, server, member, name, spec.model_copy(update={"for_chat": not is_due}))
            for name, spec in server.offer_of(account.tools).specs.items()
        )
        return [*own, SignInTool(server.slots, sign_in.model_copy(update={"for_chat": is_due}))]

    async def do_without_scope(self, server_name: str, member: str) -> None:
        """They will not give more than they have, and what they have still serves."""
        account = await self.get(server_name, member)
        if account and account.challenge and account.challenge.insufficient_scope:
            await self._keep(self.servers[server_name], member, account.tools)

    async def adopt(self, server: Server, member: str) -> None:
        """Record an account whose tokens have just been stored."""
        url = server.config.url or ""
        if (earlier := await self.get(server.name, member)) and earlier.url != url:
            await self.disconnect(server.name, member, by=audit.SYSTEM)
        await connections.add(self.db, member, server.name)
        async with connect(server.config, auth=self.auth(server, member)) as client:
            await self._keep(server, member, await list_tools(client))

    async def disconnect(self, server_name: str, member: str, *, by: str) -> bool:
        """Forget the account. False unless its service confirmed that the tokens are revoked."""
        account, server = await self.get(server_name, member), self.servers.get(server_name)
        url = account.url if account else server and server.config.url
        is_revoked = bool(url and await self.app.auth(url, user_id=member).delete_tokens())
        await self.vault.put(_key(server_name, member), None, member)
        await connections.remove(self.db, member, server_name, by=by)
        return is_revoked

    async def call(self, tool: OwnTool, text: str) -> Output:
        """Send a call once, on a connection of its own, so that no two people share a session."""
        server, member = tool.server, tool.member
        seconds = server.config.timeout_seconds
        output, is_sent = None, False
        try:
            async with connect(server.config, auth=self.auth(server, member)) as client:
                listed = await list_tools(client)
                await self._keep(server, member, listed)
                now = listed.get(tool.name)
                if now and version_of(now, server.config, personal=True) == tool.spec.version:
                    is_sent = True
                    output = await send(client, tool.name, text, seconds)
        except Exception as error:
            # A connection that fails as it closes has still given its answer.
            if output is None:
                raise await self._failure(tool, innermost(error), is_sent=is_sent) from error
        if output is None:
            raise ToolChanged
        return output

    async def _failure(self, tool: OwnTool, error: BaseException, *, is_sent: bool) -> ToolFailure:
        server, member = tool.server, tool.member
        if isinstance(error, AuthorizationRequiredError):
            if account := await self.get(server.name, member):
                await self._keep(server, member, account.tools, error)
            return SignInNeeded(server.name)
        if is_sent:
            return failure_of(error, server.name, server.config.timeout_seconds)
        return ToolFailure("The server {server} is down. Nothing ran.", server=server.name)

    async def _keep(
        self,
        server: Server,
        member: str,
        tools: dict[str, types.Tool],
        refusal: AuthorizationRequiredError | None = None,
    ) -> None:
        # They may have disconnected while the server was answering.
        if server.name in await connections.of(self.db, member):
            account = Account(
                url=server.config.url or "",
                tools=tools,
                needs_sign_in=bool(refusal),
                challenge=refusal.challenge if refusal else None,
            )
            stored = account.model_dump_json(by_alias=True, exclude_unset=True)
            await self.vault.put(_key(server.name, member), stored, member)


def _key(server: str, member: str) -> str:
    return f"account:{member}:{server}"


def _settings(oauth: OAuthConfig) -> ServerSettings:
    client = None
    if oauth.client_id and oauth.issuer:
        client = RegisteredClient(
            issuer=oauth.issuer, client_id=oauth.client_id, client_secret=oauth.client_secret
        )
    return ServerSettings(client=client, issuer=oauth.issuer, scopes=oauth.scopes)
