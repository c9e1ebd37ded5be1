import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from infra.localslack.server import LocalSlack


@pytest.fixture
async def slack():
    async with LocalSlack(suggestions=["What is the column limit?"]) as slack:
        yield slack


@pytest.fixture
def client(slack):
    return AsyncWebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def heard():
    """The body of every request that reached the app."""
    return []


@pytest.fixture
def app(slack, client, heard):
    """A real Bolt app that acknowledges every event. Tests add their own listeners."""
    app = AsyncApp(
        client=client,
        signing_secret=slack.signing_secret,
        ignoring_self_events_enabled=False,
    )

    @app.middleware
    async def record(body, ack, next):
        heard.append(body)
        return await (ack() if "event" in body else next())

    return app


@pytest.fixture
async def connected(slack, app):
    handler = AsyncSocketModeHandler(app, slack.app_token)
    await handler.connect_async()
    await slack.until(lambda: slack.connections)
    yield handler
    await handler.close_async()
