"""The Web API client, with its failures sorted by what the caller can do about them."""

import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from infra.config.settings import Settings
from infra.retry import retry_after
from infra.telemetry.metrics import FAILURES

TIMEOUT_SECONDS = 15
# Slack says of these that the call may have succeeded.
_UNCERTAIN = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_BAD_TOKEN = {"invalid_auth", "not_authed", "token_expired", "token_revoked", "account_inactive"}


class SlackError(Exception):
    pass


class SlackBusy(SlackError):
    """Rate limited. The call did nothing."""

    def __init__(self, retry_after: float) -> None:
        self.retry_after = retry_after


class SlackUnreachable(SlackError):
    """No clear answer came. The call may or may not have taken effect."""


class SlackRefused(SlackError):
    """Slack said no. The call did nothing."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class TokenRefused(SlackError):
    """Slack takes no call with this token. The call did nothing, and waits for an operator."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        FAILURES.labels("slack").inc()
        raise _sort(error.response) from None
    except (aiohttp.ClientError, OSError) as error:
        FAILURES.labels("slack").inc()
        raise SlackUnreachable(type(error).__name__) from error


def _sort(response: Any) -> SlackError:
    # Where the body is not JSON, the SDK hands over aiohttp's response and not its own.
    status = getattr(response, "status_code", None) or response.status
    data = getattr(response, "data", None)
    code = data.get("error") if isinstance(data, dict) else None
    if status == 429 or code in ("ratelimited", "rate_limited"):
        return SlackBusy(retry_after(response.headers) or 1)
    if status >= 500 or code is None or code in _UNCERTAIN:
        return SlackUnreachable(code or f"HTTP {status}")
    return TokenRefused(code) if code in _BAD_TOKEN else SlackRefused(code)


class Slack(AsyncWebClient):
    session: aiohttp.ClientSession

    async def api_call(self, api_method: str, **options: Any) -> AsyncSlackResponse:
        with translated_errors():
            return await super().api_call(api_method, **options)

    async def tell(self, user: str, **message: Any) -> AsyncSlackResponse:
        """A direct message that need not outlive a crash. What must goes through the outbox."""
        return await self.chat_postMessage(
            channel=user, unfurl_links=False, unfurl_media=False, **message
        )

    async def reply_to(self, response_url: str, **message: Any) -> None:
        """Answer a command or a click privately. A URL works five times, for half an hour."""
        with translated_errors():
            body = {"response_type": "ephemeral", "replace_original": False, **message}
            async with self.session.post(response_url, json=body) as response:
                response.raise_for_status()


@asynccontextmanager
async def open_slack(settings: Settings) -> AsyncIterator[Slack]:
    # Its successor shows no text, and is only for apps that are declared as agents.
    warnings.filterwarnings("ignore", "assistant.threads.setStatus is deprecated")
    token = settings.slack_bot_token
    timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
        yield Slack(
            token=token.get_secret_value() if token else None,
            base_url=f"{settings.slack_api_url}/",
            session=session,
            timeout=TIMEOUT_SECONDS,
            # The default handler posts again after a dropped connection, which doubles messages.
            retry_handlers=[],
        )


async def every(slack: Slack, method: str, key: str, **params: Any) -> list[Any]:
    """All the pages of a listing."""
    items: list[Any] = []
    while True:
        page = await slack.api_call(method, http_verb="GET", params={"limit": 200, **params})
        items += page[key] or []
        metadata: dict[str, str] = page.get("response_metadata") or {}
        if not metadata.get("next_cursor"):
            return items
        params["cursor"] = metadata["next_cursor"]


@dataclass(frozen=True)
class Identity:
    """Who the bot is, and whose."""

    user_id: str
    bot_id: str
    team_id: str
    enterprise_id: str | None
    url: str = ""
    """The workspace's address, with which links to messages begin."""
