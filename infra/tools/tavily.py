"""One call of a langchain-tavily tool, with its failures as sentences."""

import asyncio
import re
from typing import Any

import structlog
from anyio import to_thread
from langchain_core.tools import BaseTool

from infra.approvals.tool import ToolFailure
from infra.config.settings import Settings
from infra.text.catalogue import mark

log = structlog.get_logger()

_PLAN_USED_UP = mark(
    "The search plan's limit is reached. An operator should check the Tavily account."
)
_PROBLEMS = {
    401: mark("The search service refused the key. An operator should check TAVILY_API_KEY."),
    429: mark("The search service is busy."),
    432: _PLAN_USED_UP,
    433: _PLAN_USED_UP,
}
_UNREADABLE = mark("The search service could not be reached, or its answer could not be read.")


def account(settings: Settings) -> dict[str, Any]:
    """The arguments that each of those tools takes."""
    assert settings.tavily_api_key
    key = settings.tavily_api_key.get_secret_value()
    return {"tavily_api_key": key, "api_base_url": settings.tavily_api_url}


async def results(tool: BaseTool, request: dict[str, Any], seconds: float) -> list[dict[str, Any]]:
    """Send one request, once, and give the entries of its answer."""
    try:
        async with asyncio.timeout(seconds):
            # Only the synchronous call obeys the proxy variables. It has no timeout, so it gets
            # a thread that can be left behind, and that neither other work nor the exit waits for.
            answer = await to_thread.run_sync(tool.invoke, request, abandon_on_cancel=True)
    except TimeoutError as error:
        raise ToolFailure(
            "The search service did not answer within {count} seconds.", count=seconds
        ) from error
    match answer:
        case {"results": list(entries)}:
            return [entry for entry in entries if isinstance(entry, dict)]
        case str():
            # Advice in words, where nothing was found.
            return []
        case {"error": error} if refusal := re.match(r"Error (\d{3}):", str(error)):
            log.warning("search_failed", status=(status := int(refusal[1])))
            other = mark(
                "The search service answered with an error (HTTP {status}).", status=status
            )
            raise ToolFailure(_PROBLEMS.get(status, other))
        case {"error": error}:
            log.warning("search_failed", reason=type(error).__name__)
    raise ToolFailure(_UNREADABLE)
