"""Every tool as it stands now: the built-in ones, and those of the MCP servers that are up."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bot.policy.approvers import ruled_actions
from infra.approvals.tool import Tool
from infra.config.settings import Settings
from infra.postgres.database import Queries

if TYPE_CHECKING:
    from infra.tools.mcp.oauth.sign_in import SignIns
    from infra.tools.mcp.server import Server


@dataclass(frozen=True)
class Toolbox(Sequence[Tool]):
    own: Sequence[Tool]
    servers: Sequence["Server"] = ()

    def __iter__(self) -> Iterator[Tool]:
        return iter([*self.own, *(tool for server in self.servers for tool in server.tools)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: Any) -> Any:
        return [*self][index]

    def sign_ins(self, settings: Settings, db: Queries) -> "SignIns | None":
        """Even with no server left, since erasing a person still revokes their tokens."""
        if not (settings.public_url and settings.token_key):
            return None
        from infra.tools.mcp.oauth.accounts import Accounts
        from infra.tools.mcp.oauth.sign_in import SignIns

        return SignIns(Accounts(db, self.servers, settings.public_url, settings.token_key))


def ruled_mcp_actions(settings: Settings) -> dict[str, str]:
    return {name: variable for name, variable in ruled_actions(settings).items() if "." in name}


@asynccontextmanager
async def with_mcp_tools(settings: Settings, own: Sequence[Tool]) -> AsyncIterator[Toolbox]:
    ruled = ruled_mcp_actions(settings)
    if not settings.mcp_config and not ruled:
        yield Toolbox(own)
        return
    # The SDK is slow to import, and many installations have no server.
    from infra.tools.mcp.servers import open_servers

    async with open_servers(settings, ruled) as servers:
        yield Toolbox(own, servers)
