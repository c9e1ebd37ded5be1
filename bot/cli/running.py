"""How every command runs: settings first, and errors as sentences."""

import os
import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import click

from infra.errors import VouchError

STOP_SECONDS = 14
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def exit_cleanly_on_signals() -> None:
    """For the seconds that a server's imports take, in which it has nothing to hand back."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: os._exit(0))


def run(
    command: Callable[..., Awaitable[None]],
    *args: Any,
    until_stopped: bool = False,
    log_level: str | None = "error",
) -> None:
    """Call `command(settings, *args)`. With `until_stopped`, a signal is a clean end."""
    import asyncio

    from infra.config.environment import misspellings, read_settings, refuse
    from infra.telemetry.logs import configure_logs
    from infra.telemetry.redaction import Redactor

    settings, problems = read_settings()
    for warning in misspellings(os.environ):
        click.echo(f"Warning: {warning}", err=True)
    configure_logs(settings, None if "VOUCH_LOG_LEVEL" in os.environ else log_level)

    async def main() -> None:
        refuse(problems)
        work = command(settings, *args)
        await (_until_stopped(work) if until_stopped else work)

    try:
        asyncio.run(main())
    except VouchError as error:
        raise click.ClickException(Redactor(settings)(str(error))) from None
    if until_stopped:
        exit_cleanly_on_signals()


async def _until_stopped(work: Awaitable[None]) -> None:
    import asyncio

    import structlog

    log = structlog.get_logger()
    task = asyncio.ensure_future(work)

    def give_up() -> None:
        # Leaving at any line loses nothing: the next process sweeps up this one's jobs.
        log.warning("stop_forced")
        os._exit(0)

    def stop() -> None:
        # A second cancellation would cut the cleaning up short.
        if not task.cancelling():
            log.info("stopping")
            task.cancel()
            # A thread that waits for a silent server would otherwise keep the process alive.
            deadline = threading.Timer(STOP_SECONDS, give_up)
            deadline.daemon = True
            deadline.start()

    for number in _SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop)
    try:
        with suppress(asyncio.CancelledError):
            await task
    except Exception as error:
        if task.cancelling():
            log.warning("stop_untidy", exc_info=error)
        elif isinstance(error, VouchError):
            raise
        else:
            # Python's own traceback would print the message, which may quote someone.
            log.error("crashed", exc_info=error)
            raise click.exceptions.Exit(1) from None
