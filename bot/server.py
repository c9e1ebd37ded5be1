"""The HTTP listener: health, readiness, metrics, and without Socket Mode, Slack's requests."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp

from infra import metrics
from infra.approvals import ledger
from infra.errors import VouchError
from infra.postgres import outbox, queue
from infra.postgres.database import Database, DatabaseUnavailable

CHECK_SECONDS = 3
# A check raises VouchError when its part is not ready.
Check = Callable[[], Awaitable[object]]


def create_server(
    db: Database, checks: Mapping[str, Check], bolt: AsyncApp | None
) -> web.Application:
    async def health(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def readiness(request: web.Request) -> web.Response:
        passed = dict(
            zip(checks, await asyncio.gather(*map(_passes, checks.values())), strict=True)
        )
        return web.json_response(passed, status=200 if all(passed.values()) else 503)

    async def scrape(request: web.Request) -> web.Response:
        # The counters matter most while Postgres is down.
        with suppress(DatabaseUnavailable, TimeoutError):
            await asyncio.wait_for(_read_gauges(db), CHECK_SECONDS)
        body = generate_latest(metrics.REGISTRY)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    server = web.Application()
    server.router.add_get("/healthz", health)
    server.router.add_get("/readyz", readiness)
    server.router.add_get("/metrics", scrape)
    if bolt:

        async def slack_request(request: web.Request) -> web.Response:
            try:
                parsed = await to_bolt_request(request)
            except ValueError:
                raise web.HTTPBadRequest from None
            return await to_aiohttp_response(await bolt.async_dispatch(parsed))

        server.router.add_post("/slack/events", slack_request)
    return server


@asynccontextmanager
async def listening(server: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port, which matters where 0 was asked for."""
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise VouchError(
                f"Cannot listen on {host}:{port} ({error.strerror}). Set VOUCH_PORT or VOUCH_HOST."
            ) from error
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


async def _passes(check: Check) -> bool:
    try:
        await asyncio.wait_for(check(), CHECK_SECONDS)
    except (VouchError, TimeoutError):
        return False
    return True


async def _read_gauges(db: Database) -> None:
    backlog = await queue.backlog(db)
    metrics.QUEUE_DEPTH.set(backlog.jobs)
    metrics.QUEUE_AGE.set(backlog.oldest_seconds)
    metrics.OPEN_CARDS.set(await ledger.count_undecided(db))
    metrics.UNDELIVERED.set(await outbox.count_pending(db))
