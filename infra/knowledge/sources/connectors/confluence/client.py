"""Signing in to Confluence, and its ways of refusing and of paging."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import aiohttp
from yarl import URL

from infra.config.settings import Settings
from infra.knowledge.sources.connectors.api import Api, Denied, Json, RequestFailed, basic
from infra.knowledge.sources.guard import Guard
from infra.knowledge.sources.types import SourceUnavailable
from infra.text.catalogue import mark

_SETUP = mark(
    "Set VOUCH_CONFLUENCE_URL and VOUCH_CONFLUENCE_TOKEN. On Cloud, make the token at "
    "id.atlassian.com/manage-profile/security/api-tokens and set VOUCH_CONFLUENCE_EMAIL too. "
    "On Data Center, make it under Profile, Personal Access Tokens."
)
_SMALLEST_PAGE = 25
# Past its last result, a search has been seen to offer one empty page after another.
_MOST_EMPTY_PAGES = 10

Paging = Callable[[Json, Json], Json | None]


class ScopeMissing(SourceUnavailable):
    """The token is good, but was made without a scope that this request needs."""


def site_of(settings: Settings) -> str:
    site = settings.confluence_url or ""
    return f"{site}/wiki" if site.endswith(".atlassian.net") else site


def open_api(settings: Settings, guard: Guard | None) -> Api:
    if not (settings.confluence_url and settings.confluence_token):
        raise SourceUnavailable(_SETUP)
    token, email = settings.confluence_token.get_secret_value(), settings.confluence_email
    return Api(
        settings.confluence_api_url or site_of(settings),
        basic(email, token) if email else f"Bearer {token}",
        guard,
        variable="VOUCH_CONFLUENCE_TOKEN and VOUCH_CONFLUENCE_EMAIL",
        meaning=_meaning,
    )


async def signed_in_as(api: Api) -> str:
    """With a bad token Confluence may serve a stranger's view, in which all seems deleted."""
    with suppress(Denied):
        if (user := await api.json("rest/api/user/current"))["type"] != "anonymous":
            return str(user["displayName"])
    raise api.refusal()


async def results(api: Api, path: str, query: Json, paging: Paging) -> AsyncIterator[Json]:
    """All that a listing holds. If the server chokes on a page, it goes on with smaller ones."""
    query, empty = {"limit": 200} | query, 0
    while True:
        try:
            async for page in api.pages(path, query, paging):
                for result in page["results"]:
                    yield result
                query = query | (paging(page, query) or {})
                if (empty := 0 if page["results"] else empty + 1) == _MOST_EMPTY_PAGES:
                    break
            return
        except RequestFailed as error:
            if (error.status or 0) < 500 or int(query["limit"]) <= _SMALLEST_PAGE:
                raise
            query = query | {"limit": int(query["limit"]) // 2}


def by_link(page: Json, query: Json) -> Json | None:
    """Only the link's query is used: its path lacks the prefix that a token with scopes needs."""
    link = page["_links"].get("next")
    return dict(URL(link).query) if link else None


def by_offset(page: Json, query: Json) -> Json | None:
    """A page may be capped silently, and its `next` then skips the rest of it."""
    if not page["results"]:
        return by_link(page, query)
    return {"start": int(query.get("start", 0)) + len(page["results"])}


def _meaning(response: aiohttp.ClientResponse, body: bytes) -> int:
    status, opening = response.status, body[:1_000].lower()
    if status == 401 and b"scope" in opening:
        raise ScopeMissing(
            "The token in VOUCH_CONFLUENCE_TOKEN lacks a scope that {path} needs. Make one with "
            "the scopes that the manual's page on Confluence lists.",
            path=response.url.path.rpartition("/wiki/")[2],
        )
    if status == 500 and "/permissions" in response.url.path:
        # So Data Center answers an account that is not the space's admin.
        return 403
    is_limited = "Retry-After" in response.headers or b"rate limit" in opening
    return 429 if status == 403 and is_limited else status
