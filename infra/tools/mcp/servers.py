"""All configured servers, connected for as long as Vouch runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.tools.mcp.config import read_config
from infra.tools.mcp.server import Server

# A slower server joins when it is ready.
START_SECONDS = 15


@asynccontextmanager
async def open_servers(
    settings: Settings, ruled: dict[str, str], patience: float = START_SECONDS
) -> AsyncIterator[list[Server]]:
    """`ruled` maps each `server.tool` that a setting names to that setting's variable."""
    configs = read_config(settings.mcp_config) if settings.mcp_config else {}
    tools_of: dict[str, list[str]] = {name: [] for name in configs}
    for action, variable in ruled.items():
        name, _, tool = action.partition(".")
        if name not in configs:
            raise VouchError(f"{variable} names {action}, but VOUCH_MCP_CONFIG has no {name}.")
        tools_of[name].append(tool)
    servers = [Server(name, config, settings, tools_of[name]) for name, config in configs.items()]
    tasks = [asyncio.create_task(server.keep_connected()) for server in servers]
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                for server in servers:
                    await server.tried.wait()
        for server in servers:
            for action in (f"{server.name}.{tool}" for tool in server.offer.missing):
                variable = ruled.get(action, "VOUCH_MCP_CONFIG")
                raise VouchError(f"{variable} names {action}, which is not one of its tools.")
        yield servers
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
