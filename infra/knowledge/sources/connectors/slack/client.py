"""Slack's Web API as a source's: its ways of refusing and of paging."""

import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

import aiohttp

from infra.config.settings import Settings
from infra.knowledge.sources.connectors.api import Api, Json
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.types import SourceUnavailable

_STATUSES = {
    401: "invalid_auth not_authed token_expired token_revoked account_inactive missing_scope",
    404: "channel_not_found not_in_channel thread_not_found user_not_found user_not_visible",
    429: "ratelimited",
    500: "internal_error fatal_error service_unavailable request_timeout",
}


def open_api(settings: Settings, guard: Guard | None) -> Api:
    if not settings.slack_bot_token:
        raise SourceUnavailable("Set SLACK_BOT_TOKEN, from the app's OAuth & Permissions page.")
    bearer = f"Bearer {settings.slack_bot_token.get_secret_value()}"
    return Api(settings.slack_api_url, bearer, guard, variable="SLACK_BOT_TOKEN", meaning=_meaning)


async def listed(api: Api, method: str, name: str, **query: str) -> AsyncIterator[Any]:
    async for page in api.pages(method, {"limit": 999, **query}, _on):
        for each in page[name]:
            yield each


def is_of_company(user: Mapping[str, Any], team_id: str, enterprise_id: str | None) -> bool:
    """On Grid, colleagues may belong to another workspace."""
    grid = (user.get("enterprise_user") or {}).get("enterprise_id")
    return user.get("team_id") == team_id or (grid is not None and grid == enterprise_id)


def is_outsider(user: Mapping[str, Any], team_id: str, enterprise_id: str | None) -> bool:
    """A guest, or someone from another company."""
    is_guest = any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger")))
    return is_guest or not is_of_company(user, team_id, enterprise_id)


def _on(page: Json, query: Json) -> Json | None:
    cursor = (page.get("response_metadata") or {}).get("next_cursor")
    if page.get("has_more") and not cursor:
        raise SourceUnavailable("Slack cut the listing short. The next sync tries again.")
    return {"cursor": cursor} if cursor else None


def _meaning(response: aiohttp.ClientResponse, body: bytes) -> int:
    """Slack refuses with status 200, and a word for the cause."""
    if response.status != 200 or response.content_type != "application/json":
        # A 404 here speaks of the method or of a proxy, and not of the channel.
        return 400 if response.status in (403, 404) else response.status
    reply = json.loads(body)
    causes = (status for status, words in _STATUSES.items() if reply.get("error") in words.split())
    return 200 if reply.get("ok") else next(causes, 400)
