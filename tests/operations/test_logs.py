"""What a log line may hold."""

import json
import logging

import pytest
import structlog

from infra.config.settings import Settings
from infra.telemetry.logs import configure_logs
from infra.telemetry.redaction import Redactor

WORDS = "my salary is 90,000"


@pytest.fixture
def logged(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    config = structlog.get_config()
    yield lambda: [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    logging.captureWarnings(False)
    structlog.configure(**config)


def test_a_library_says_what_happened_but_quotes_nothing(logged):
    configure_logs(Settings(log_level="debug"))
    library = logging.getLogger("talkative")
    library.setLevel(logging.DEBUG)
    library.info(WORDS)
    library.error(f"Failed to run a listener: {WORDS}", exc_info=ValueError(WORDS))
    library.warning("Task exception was never retrieved\nfuture: %s", WORDS)
    failed, lost = logged()
    assert (failed["event"], failed["logger"]) == ("Failed to run a listener", "talkative")
    assert failed["exception"].strip() == "ValueError"
    assert lost["event"] == "Task exception was never retrieved"


def test_text_can_be_turned_on_but_secrets_cannot(logged):
    configure_logs(Settings(log_text=True, slack_signing_secret="8f742231b10e"))
    error = ValueError(f"{WORDS} xoxb-12-ab")
    structlog.get_logger().error("failed", exc_info=error, tried=["8f742231b10e"], port=1)
    [entry] = logged()
    assert entry["exception"].strip() == f"ValueError: {WORDS} [redacted]"
    assert (entry["tried"], entry["port"]) == (["[redacted]"], 1)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://me:hunter22@db/x", "password hunter22 refused"),
        ("postgresql://me:hunter%2F22@db/x", "password hunter/22 refused"),
        ("postgresql://me:[hunter22@db/x", "in postgresql://me:[hunter22@db/x"),
        ("postgresql://me:a@hunter@db/x", "failed to resolve host 'hunter@db'"),
        ("postgresql://me:hunter22/b@db/x", "invalid integer value 'hunter22' for port"),
        ("postgresql://db/x?password=hunter22&user=me", "hunter22"),
        ("host=db password='hunter 22'", "hunter 22"),
    ],
)
def test_a_database_password_is_hidden_however_it_is_written(url, shown):
    redacted = Redactor(Settings(database_url=url))(shown)
    assert "hunter" not in redacted
    assert "[redacted]" in redacted
