"""One connection to a server: open it, list its tools, and say why it failed."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx2
from mcp import Client, RequestTimeoutError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from infra import limits
from infra.errors import VouchError
from infra.tools.mcp.config import ServerConfig

CONNECT_SECONDS = 30
TOOLS_PER_SERVER = 1_000
_PAGES = 200


@asynccontextmanager
async def connect(config: ServerConfig, *, shows_errors: bool = False) -> AsyncIterator[Client]:
    """Enter and leave this in one task. A child's standard error may hold anyone's words."""
    async with AsyncExitStack() as stack:
        if config.url:
            http = httpx2.AsyncClient(
                headers=config.headers,
                timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),
                event_hooks={"response": [_require_access]},
            )
            transport = streamable_http_client(
                config.url,
                http_client=await stack.enter_async_context(http),
                # Room for a picture, as base64.
                max_sse_event_size=2 * limits.ATTACHMENT_BYTES,
            )
        else:
            # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to these variables.
            child = StdioServerParameters(
                **config.model_dump(include={"command", "args", "env", "cwd"})
            )
            errors = sys.stderr if shows_errors else stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
            transport = stdio_client(child, errors)
        # A result that strays from its schema is still the result of something that was done.
        client = Client(
            transport, cache=None, validate_tool_results=False, read_timeout_seconds=CONNECT_SECONDS
        )
        yield await stack.enter_async_context(client)


async def list_tools(client: Client) -> dict[str, types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    async with asyncio.timeout(CONNECT_SECONDS):
        for _ in range(_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools}
            if len(tools) > TOOLS_PER_SERVER:
                break
            if not (cursor := page.next_cursor):
                return tools
    raise VouchError(f"it lists more than {TOOLS_PER_SERVER:,} tools, or its list has no end")


def explain(error: BaseException, config: ServerConfig) -> str:
    """Why a connection failed. The error's own words could hold a token, so none is passed on."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, VouchError):
        return str(error)
    if is_timeout(error):
        return f"it did not answer within {CONNECT_SECONDS} seconds"
    if config.url:
        return "it cannot be reached at its url, or does not speak MCP there"
    if isinstance(error, OSError):
        return f"its command cannot be started ({error.strerror})"
    return "its command ended or does not speak MCP: run it by hand to see why"


def is_timeout(error: BaseException) -> bool:
    return isinstance(error, TimeoutError | RequestTimeoutError)


async def _require_access(response: httpx2.Response) -> None:
    if response.status_code in (401, 403) and response.request.method == "POST":
        raise VouchError(f"it refused the credentials in its headers (HTTP {response.status_code})")
