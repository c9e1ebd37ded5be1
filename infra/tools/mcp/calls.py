"""Send one call to a server, once, and tell a refusal from a call that may have run."""

import json

import structlog
from mcp import Client, MCPError, SessionNotFoundError, types

from infra.approvals.tool import PROGRESS, OutcomeUnknown, Output, ToolFailure
from infra.text import shorten
from infra.tools.mcp.connection import Denied, is_timeout
from infra.tools.mcp.results import output_of

log = structlog.get_logger()

# Not INVALID_REQUEST, which the SDK makes up for an answer that it cannot read.
_REFUSALS = {types.METHOD_NOT_FOUND, types.INVALID_PARAMS}


async def send(client: Client, name: str, text: str, seconds: int) -> Output:
    show = PROGRESS.get()

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        if show and total and 0 <= progress <= total:
            show(progress / total)

    # Client.call_tool would send a call again after some refusals. The session's never does.
    result = await client.session.call_tool(name, json.loads(text), seconds, on_progress)
    return await output_of(result)


def failure_of(error: BaseException, server: str, seconds: int) -> ToolFailure:
    """What to say of an error that `send` raised."""
    log.warning("mcp_call_failed", server=server, reason=type(error).__name__)
    if is_timeout(error):
        return OutcomeUnknown(
            "The server {server} gave no answer within {count} s.", server=server, count=seconds
        )
    if isinstance(error, Denied):
        return ToolFailure(
            "The server {server} does not allow this call (HTTP {status}). Nothing ran.",
            server=server,
            status=error.status,
        )
    if isinstance(error, MCPError) and (
        error.code in _REFUSALS or isinstance(error, SessionNotFoundError)
    ):
        said = shorten(error.message, 300)
        return ToolFailure("The server {server} refused it: {error}", server=server, error=said)
    return OutcomeUnknown("The server {server} broke off, or gave no usable answer.", server=server)
