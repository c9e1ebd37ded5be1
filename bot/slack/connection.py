"""Connecting to Slack at start, with advice where a token is wrong."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.slack.client import (
    Identity,
    Slack,
    SlackBusy,
    SlackRefused,
    SlackUnreachable,
    TokenRefused,
)
from infra.errors import VouchError
from infra.retry import retry

_TRIES = 5
# The SDK reconnects after four pings without an answer.
PING_SECONDS = 5
_CLOSE_SECONDS = 2


async def check_bot_token(slack: Slack, tries: int = _TRIES) -> AsyncSlackResponse:
    return await _with_retries(
        slack.auth_test,
        "SLACK_BOT_TOKEN",
        "Copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page.",
        tries,
    )


async def identify(slack: Slack) -> Identity:
    return identity_in(await check_bot_token(slack))


def identity_in(me: AsyncSlackResponse) -> Identity:
    if not me.get("bot_id"):
        raise VouchError(
            "SLACK_BOT_TOKEN is a user's token. Use the bot's, which starts with xoxb-."
        )
    return Identity(
        me["user_id"], me["bot_id"], me["team_id"], me.get("enterprise_id"), me.get("url") or ""
    )


async def socket_address(slack: Slack, app_token: str) -> str:
    opened = await _with_retries(
        lambda: slack.apps_connections_open(app_token=app_token),
        "SLACK_APP_TOKEN",
        "Under Basic Information, make an app-level token (xapp-…) with connections:write.",
    )
    return str(opened["url"])


@asynccontextmanager
async def socket_mode(
    bolt: AsyncApp, slack: Slack, app_token: str
) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Gives a check that fails while the socket is closed, or open but deaf."""
    # Left to itself, the SDK would try a wrong token for ever.
    address = await socket_address(slack, app_token)
    handler = AsyncSocketModeHandler(bolt, app_token, ping_interval=PING_SECONDS)
    handler.client.wss_uri = address

    async def check() -> None:
        if not await handler.client.is_connected():
            raise VouchError("The socket to Slack is down.")

    async def forget_used_addresses() -> None:
        """An address works once, and after a failed handshake the SDK would try it for ever."""
        while True:
            await asyncio.sleep(PING_SECONDS)
            handler.client.wss_uri = None

    forgetting = asyncio.create_task(forget_used_addresses())
    try:
        await handler.connect_async()  # type: ignore[no-untyped-call]
        yield check
    finally:
        forgetting.cancel()
        try:
            await asyncio.wait_for(handler.close_async(), _CLOSE_SECONDS)  # type: ignore[no-untyped-call]
        except TimeoutError:
            # A stalled socket never answers the goodbye.
            await handler.client.aiohttp_client_session.close()


async def _with_retries(
    call: Callable[[], Awaitable[AsyncSlackResponse]],
    variable: str,
    advice: str,
    tries: int = _TRIES,
) -> AsyncSlackResponse:
    try:
        return await retry(
            call,
            tries=tries,
            when=lambda error: (
                isinstance(error, SlackBusy | SlackUnreachable) and not _is_untrusted(error)
            ),
            pause_asked=lambda error: error.retry_after if isinstance(error, SlackBusy) else None,
            first_pause=0.25,
            longest_pause=60,
        )
    except (SlackRefused, TokenRefused) as refusal:
        raise VouchError(f"Slack refused {variable} ({refusal.code}). {advice}") from None
    except (SlackBusy, SlackUnreachable) as error:
        if _is_untrusted(error):
            raise VouchError(
                "Python does not trust the certificate at SLACK_API_URL. With python.org's Python "
                "on macOS, run its Install Certificates.command. Behind a proxy that inspects "
                "TLS, set SSL_CERT_FILE."
            ) from None
        raise VouchError(
            "Slack cannot be reached. Check the network, any proxy, and SLACK_API_URL."
        ) from None


def _is_untrusted(error: Exception) -> bool:
    return isinstance(error.__cause__, ssl.CertificateError)
