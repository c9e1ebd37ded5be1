"""Structured logs on standard error, with no secrets and by default nobody's words."""

import logging
import re
import sys
import traceback
from collections.abc import Iterator
from typing import Any

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.telemetry.redaction import Redactor

# Not "vouch": Bolt resets the level of the logger that is named after the app.
_OURS = "vouch.own"
# Bolt says this at every start, on seeing SLACK_BOT_TOKEN beside a client that holds it.
_NEEDLESS = "`token` will be unused"
# Libraries say what happened, and then quote the payload or the exception.
_BEFORE_THE_QUOTE = re.compile(r"[^:=(\[{<'\"\n]*")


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
    handler.addFilter(_is_wanted)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger(_OURS).setLevel((level or settings.log_level).upper())


def _is_wanted(record: logging.LogRecord) -> bool:
    """Below warnings, libraries log whole payloads, and some lower their own level."""
    is_warning = record.levelno >= logging.WARNING and _NEEDLESS not in str(record.msg)
    return record.name == _OURS or is_warning


class _Scrubber:
    def __init__(self, settings: Settings) -> None:
        self._with_text = settings.log_text
        self._redact = Redactor(settings)

    def __call__(self, logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
        if error := _exception_of(event.pop("exc_info", None)):
            event["exception"] = "\n".join(self._describe(error))
        is_from_a_library = "logger" in event
        if is_from_a_library and not self._with_text:
            opening = _BEFORE_THE_QUOTE.match(event["event"])
            event["event"] = opening[0].strip() if opening else ""
        return {key: self._scrub(value) for key, value in event.items()}

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._scrub(item) for item in value]
        return value if isinstance(value, int | float | None) else self._redact(str(value))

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


def _exception_of(exc_info: Any) -> BaseException | None:
    if exc_info is True:
        return sys.exception()
    error = exc_info[1] if isinstance(exc_info, tuple) else exc_info
    return error if isinstance(error, BaseException) else None
