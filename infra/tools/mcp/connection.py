"""One connection to a server: open it, list its tools, and say why it failed."""

import asyncio
import errno
import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import httpx2
from mcp import Client, RequestTimeoutError, StdioServerParameters, stdio_client, types
from mcp.client.oauth import Challenge, OAuthError
from mcp.client.streamable_http import streamable_http_client

from infra import limits
from infra.errors import VouchError
from infra.tools.mcp import leash
from infra.tools.mcp.config import ServerConfig

CONNECT_SECONDS = 30
TOOLS_PER_SERVER = 1_000
_PAGES = 200
# Room for a picture, as base64.
MESSAGE_BYTES = 2 * limits.ATTACHMENT_BYTES


class Denied(OAuthError):
    """A server turned one request away unread. The SDK lets this kind of error fail that request
    alone, and closes the connection for any other."""

    def __init__(self, status: int, challenge: Challenge | None) -> None:
        super().__init__(f"it refused the credentials in its headers (HTTP {status})")
        self.status = status
        self.challenge = challenge


@asynccontextmanager
async def connect(
    config: ServerConfig, *, shows_errors: bool = False, auth: httpx2.Auth | None = None
) -> AsyncIterator[Client]:
    """Enter and leave this in one task. A child's standard error may hold anyone's words."""
    async with AsyncExitStack() as stack:
        if config.url:
            http = httpx2.AsyncClient(
                # A compressed answer could be far longer than it looks.
                headers={**config.headers, "Accept-Encoding": "identity"},
                auth=auth,
                timeout=httpx2.Timeout(CONNECT_SECONDS, read=None),
                event_hooks={"response": [partial(_screen, url=config.url, has_auth=bool(auth))]},
            )
            transport = streamable_http_client(
                config.url,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=MESSAGE_BYTES,
                keep_open_on_network_error=True,
            )
        else:
            errors = sys.stderr if shows_errors else stack.enter_context(Path(os.devnull).open("w"))  # noqa: ASYNC230, SIM115
            transport = stdio_client(_on_a_leash(config), errors)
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
    error = innermost(error)
    if isinstance(error, VouchError | Denied):
        return str(error)
    if is_timeout(error):
        return f"it did not answer within {CONNECT_SECONDS} seconds"
    if config.url:
        return "it cannot be reached at its url, or does not speak MCP there"
    if isinstance(error, OSError):
        return f"its command cannot be started ({error.strerror})"
    return "its command ended or does not speak MCP: run it by hand to see why"


def innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def is_timeout(error: BaseException) -> bool:
    return isinstance(error, TimeoutError | RequestTimeoutError)


def _on_a_leash(config: ServerConfig) -> StdioServerParameters:
    command = config.command or ""
    where = str(Path(config.cwd or "", command).absolute()) if os.sep in command else command
    if not shutil.which(where, path=config.env.get("PATH")):
        raise FileNotFoundError(errno.ENOENT, "no such program")
    own = ["-I", "-S", leash.__file__, str(os.getpid()), str(MESSAGE_BYTES)]
    # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to these variables.
    return StdioServerParameters(
        command=sys.executable, args=[*own, command, *config.args], env=config.env, cwd=config.cwd
    )


async def _screen(response: httpx2.Response, *, url: str, has_auth: bool) -> None:
    if response.status_code in (401, 403) and response.request.method == "POST":
        # A challenge is for the auth, which renews a token or asks for a sign-in.
        challenge = Challenge.from_response(response, url)
        if not (has_auth and challenge):
            raise Denied(response.status_code, challenge)
    elif not response.headers.get("content-type", "").startswith("text/event-stream"):
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream)


class _Bounded(httpx2.AsyncByteStream):
    """The SDK bounds an event, but would read a plain answer whole."""

    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MESSAGE_BYTES:
                raise httpx2.ReadError("The answer is too long.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
