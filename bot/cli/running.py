"""How every command runs: settings first, and errors as sentences."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from infra.errors import VouchError

if TYPE_CHECKING:
    from infra.settings import Settings


def run(
    command: Callable[..., Awaitable[None]],
    *args: Any,
    until_stopped: bool = False,
    log_level: str | None = "error",
) -> None:
    """Call `command(settings, *args)`. With `until_stopped`, a signal is a clean end."""
    import asyncio
    import signal

    from infra.environment import load_settings, misspellings
    from infra.logs import configure_logs

    async def main(settings: "Settings") -> None:
        task = asyncio.ensure_future(command(settings, *args))
        if until_stopped:
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(*([asyncio.CancelledError] if until_stopped else [])):
            await task

    try:
        settings = load_settings()
        for warning in misspellings(os.environ):
            click.echo(f"Warning: {warning}", err=True)
        configure_logs(settings, None if "VOUCH_LOG_LEVEL" in os.environ else log_level)
        asyncio.run(main(settings))
    except VouchError as error:
        raise click.ClickException(str(error)) from None
