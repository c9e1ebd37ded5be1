"""Tavily's HTTP API. langchain-tavily's async client would ignore the proxy variables."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Protocol

import aiohttp
import structlog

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


class Client(Protocol):
    """langchain-tavily's tools have this shape too."""

    async def ainvoke(self, request: dict[str, Any], /) -> Any: ...


@dataclass(frozen=True)
class Endpoint:
    settings: Settings = field(repr=False)
    path: str
    options: dict[str, Any] = field(default_factory=dict)

    async def ainvoke(self, request: dict[str, Any], /) -> Any:
        key = self.settings.tavily_api_key
        async with (
            aiohttp.ClientSession(trust_env=True, raise_for_status=True) as session,
            session.post(
                f"{self.settings.tavily_api_url}/{self.path}",
                json=self.options | request,
                headers={"Authorization": f"Bearer {key.get_secret_value() if key else ''}"},
            ) as response,
        ):
            return await response.json(content_type=None)


async def results(client: Client, request: dict[str, Any], seconds: float) -> list[dict[str, Any]]:
    """Send one request, once, and give the entries of its answer."""
    try:
        async with asyncio.timeout(seconds):
            answer = await client.ainvoke(request)
    except TimeoutError as error:
        raise ToolFailure(
            "The search service did not answer within {count} seconds.", count=seconds
        ) from error
    except aiohttp.ClientResponseError as error:
        log.warning("search_failed", status=error.status)
        other = mark(
            "The search service answered with an error (HTTP {status}).", status=error.status
        )
        raise ToolFailure(_PROBLEMS.get(error.status, other)) from error
    except (aiohttp.ClientError, ValueError) as error:
        log.warning("search_failed", reason=type(error).__name__)
        raise ToolFailure(_UNREADABLE) from error
    match answer:
        case {"results": list(entries)}:
            return [entry for entry in entries if isinstance(entry, dict)]
        case str():
            # langchain-tavily gives advice in words where nothing was found.
            return []
    raise ToolFailure(_UNREADABLE)
