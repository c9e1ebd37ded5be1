"""Structured logs on standard error, with no secrets and by default nobody's words."""

import logging
import re
import sys
import traceback
from collections.abc import Iterator
from urllib.parse import urlsplit

import structlog
from pydantic import SecretStr
from structlog.typing import EventDict, Processor, WrappedLogger

from infra.errors import VouchError
from infra.settings import Settings

_CREDENTIALS = (
    r"xox[a-z]-[\w-]+|xapp-[\w-]+|\b(?:sk|tvly)-[\w-]{8,}|(?<=://)[^\s/@]+(?=@)"
    r"|(?<=ticket=)[\w-]+|(?<=response_url=')[^']+|(?<=hooks\.slack\.com/)[\w/-]+"
)
_OURS = "vouch"


def configure_logs(settings: Settings, level: str | None = None) -> None:
    to_terminal = sys.stderr.isatty()
    renderer: Processor = (
        structlog.dev.ConsoleRenderer()
        if to_terminal
        else structlog.processors.JSONRenderer(ensure_ascii=False)
    )
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *common,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=lambda *args: logging.getLogger(_OURS),
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*common, structlog.stdlib.add_logger_name],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _Scrubber(settings),
                renderer,
            ],
        )
    )
    # Below warnings, libraries log whole payloads.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger(_OURS).setLevel((level or settings.log_level).upper())


class _Scrubber:
    def __init__(self, settings: Settings) -> None:
        self._with_text = settings.log_text
        known = [re.escape(secret) for secret in _secrets(settings) if len(secret) >= 6]
        self._secret = re.compile("|".join([*known, _CREDENTIALS]))

    def __call__(self, logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
        error = event.pop("exc_info", None)
        error = (
            error[1] if isinstance(error, tuple) else sys.exception() if error is True else error
        )
        if isinstance(error, BaseException):
            event["exception"] = "\n".join(self._describe(error))
        return {
            key: self._secret.sub("[redacted]", value) if isinstance(value, str) else value
            for key, value in event.items()
        }

    def _describe(self, error: BaseException) -> Iterator[str]:
        """An exception's message often quotes the input, so only ours are shown by default."""
        if cause := error.__cause__:
            yield from self._describe(cause)
        for inner in getattr(error, "exceptions", ()):
            yield from self._describe(inner)
        is_safe = isinstance(error, VouchError) or type(error).__module__.startswith("bot.")
        if not is_safe:
            yield "".join(traceback.format_tb(error.__traceback__)).rstrip()
        yield type(error).__name__ + (f": {error}" if is_safe or self._with_text else "")


def _secrets(settings: Settings) -> Iterator[str]:
    for _, value in settings:
        if isinstance(value, SecretStr):
            secret = value.get_secret_value()
            yield secret
            if "://" in secret:
                yield urlsplit(secret).password or ""
