"""The Bolt app: which listener gets what."""

import re

from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from bot.listeners import (
    cards,
    commands,
    glossary,
    handoffs,
    home,
    messages,
    preferences,
    replies,
    saved,
)
from bot.listeners.interactions import Handlers, on_click, on_submit
from bot.services import Services

COMMAND = "/vouch"
EVENTS = (*messages.EVENTS, "app_home_opened")
_INTERACTIVE: list[Handlers] = [
    cards.HANDLERS,
    handoffs.HANDLERS,
    replies.HANDLERS,
    preferences.HANDLERS,
    home.HANDLERS,
    saved.HANDLERS,
    glossary.HANDLERS,
]


def create_app(services: Services) -> AsyncApp:
    slack, secret = services.slack, services.settings.slack_signing_secret
    app = AsyncApp(
        name="vouch",
        # Bolt expects the SDK's own errors, so it gets a client that does not translate them.
        client=AsyncWebClient(slack.token, slack.base_url, session=slack.session),
        signing_secret=secret.get_secret_value() if secret else None,
        # Bolt acknowledges an event before its listener ends, and even when authorisation fails.
        before_authorize=messages.Intake(services),
    )
    for handlers in _INTERACTIVE:
        for button, clicked in handlers.clicks.items():
            app.action(re.compile(rf"^{button}(:\d+)?$"))(on_click(services, clicked))
        for modal, submitted in handlers.submissions.items():
            app.view(modal.value)(on_submit(services, submitted))
    app.command(COMMAND)(commands.on_command(services))
    app.event("app_home_opened")(home.on_opened(services))
    return app
