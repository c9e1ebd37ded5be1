"""Where Postgres and Chroma are: at the configured addresses, else embedded in the data folder."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.servers.chroma import EmbeddedChroma
from infra.servers.postgres import EmbeddedPostgres

CHECK_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 30.0

log = structlog.get_logger()


async def database_url(settings: Settings) -> str:
    if settings.database_url:
        return settings.database_url.get_secret_value()
    return await asyncio.to_thread(EmbeddedPostgres(settings.data_dir).url)


async def chroma_url(settings: Settings) -> str:
    """Call this again after a failed connection: it restarts a dead server, maybe elsewhere."""
    return settings.chroma_url or await asyncio.to_thread(EmbeddedChroma(settings.data_dir).url)


@asynccontextmanager
async def supervise(settings: Settings) -> AsyncIterator[None]:
    """Keep the embedded servers running for as long as the block lasts."""
    leaving = asyncio.Event()

    async def watch(locate: Callable[[Settings], Awaitable[str]]) -> None:
        pause = CHECK_SECONDS
        while not await _set_within(leaving, pause):
            try:
                await locate(settings)
                pause = CHECK_SECONDS
            except VouchError as error:
                log.error("embedded_server_down", reason=str(error))
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    watchers = asyncio.gather(watch(database_url), watch(chroma_url))
    try:
        yield
    finally:
        # Cancelling would leave a restart running in its thread, to undo a later stop.
        leaving.set()
        await watchers


def stop_embedded(data_dir: Path) -> list[str]:
    """End the data folder's servers, and name those that were running. This blocks."""
    servers = (EmbeddedPostgres(data_dir), EmbeddedChroma(data_dir))
    return [server.name for server in servers if server.stop()]


async def _set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
