"""Every tool as it stands now: the built-in ones, and those of the MCP servers that are up."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from bot.policy.approvers import ruled_actions
from infra.approvals.tool import Tool
from infra.config.settings import Settings


@dataclass(frozen=True)
class Toolbox(Sequence[Tool]):
    _now: Callable[[], list[Tool]]

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._now())

    def __len__(self) -> int:
        return len(self._now())

    def __getitem__(self, index: Any) -> Any:
        return self._now()[index]


def ruled_mcp_actions(settings: Settings) -> dict[str, str]:
    return {name: variable for name, variable in ruled_actions(settings).items() if "." in name}


@asynccontextmanager
async def with_mcp_tools(settings: Settings, own: Sequence[Tool]) -> AsyncIterator[Sequence[Tool]]:
    ruled = ruled_mcp_actions(settings)
    if not settings.mcp_config and not ruled:
        yield own
        return
    # The SDK is slow to import, and many installations have no server.
    from infra.tools.mcp.servers import open_servers

    async with open_servers(settings, ruled) as servers:
        yield Toolbox(lambda: [*own, *(tool for server in servers for tool in server.tools)])
