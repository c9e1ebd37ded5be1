"""The Bolt app: which listener gets what."""

import re

from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from bot.listeners import (
    accounts,
    cards,
    commands,
    glossary,
    home,
    preferences,
    rehearsals,
    replies,
)
from bot.listeners.events import channels, messages
from bot.listeners.experts import corrections, gaps, handoffs, saved
from bot.listeners.interactions import Handlers, on_click, on_submit
from bot.services import Services

COMMAND = "/vouch"
EVENTS = (*messages.EVENTS, "app_home_opened", "channel_id_changed")
_INTERACTIVE: list[Handlers] = [
    cards.HANDLERS,
    accounts.HANDLERS,
    handoffs.HANDLERS,
    corrections.HANDLERS,
    rehearsals.HANDLERS,
    replies.HANDLERS,
    preferences.HANDLERS,
    home.HANDLERS,
    saved.HANDLERS,
    gaps.HANDLERS,
    glossary.HANDLERS,
    commands.HANDLERS,
]


def create_app(services: Services) -> AsyncApp:
    slack, secret = services.slack, services.settings.slack_signing_secret
    me = services.identity

    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(
            enterprise_id=me.enterprise_id,
            team_id=me.team_id,
            bot_user_id=me.user_id,
            bot_id=me.bot_id,
            bot_token=slack.token,
        )

    app = AsyncApp(
        name="vouch",
        # Bolt expects the SDK's own errors, so it gets a client that does not translate them.
        # Given a token, it would call auth.test on the first click, and drop the click on failure.
        client=AsyncWebClient(base_url=slack.base_url, session=slack.session),
        authorize=authorize,
        signing_secret=secret.get_secret_value() if secret else None,
        # Bolt acknowledges an event before its listener ends.
        before_authorize=messages.Intake(services),
    )
    for handlers in _INTERACTIVE:
        for button, clicked in handlers.clicks.items():
            app.action(re.compile(rf"^{button}(:\d+)?$"))(on_click(services, clicked))
        for modal, submitted in handlers.submissions.items():
            app.view(modal.value)(on_submit(services, submitted))
    app.command(COMMAND)(commands.on_command(services))
    app.event("app_home_opened")(home.on_opened(services))
    app.event("channel_id_changed")(channels.on_id_changed(services))
    return app
