"""Fixtures that every area shares: real Postgres and Chroma, and a clean environment."""

import os
from functools import cache

import pytest
import structlog
from httpx._transports import default as httpx_transport
from httpx2._transports import default as httpx2_transport
from hypothesis import settings

pytest_plugins = [
    "tests.support.servers",
    "tests.support.browser",
    "tests.support.bot",
    "tests.support.reading",
]

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

# By default structlog draws each traceback with its locals, which stalls the bot for seconds.
structlog.dev.ConsoleRenderer.get_active().exception_formatter = structlog.dev.plain_traceback
# Each bot makes several HTTP clients, and each would read the machine's certificates anew.
for transport in (httpx_transport, httpx2_transport):
    transport.create_ssl_context = cache(transport.create_ssl_context)

_SETTING_PREFIXES = (
    "VOUCH_",
    "SLACK_",
    "OPENAI_",
    "TAVILY_",
    "LANGSMITH_",
    "LANGCHAIN_",
    "DATABASE_URL",
    "CHROMA_URL",
)


@pytest.fixture(autouse=True, scope="session")
def _no_real_services():
    """A developer's own keys must never reach a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.copy():
            if name.startswith(_SETTING_PREFIXES):
                patch.delenv(name)
        yield
