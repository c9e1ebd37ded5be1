"""The HTTP listener: health, readiness, metrics, and without Socket Mode, Slack's requests."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, disable_created_metrics, generate_latest
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier

from bot.ops.manifest import EVENTS_PATH
from infra.approvals import ledger
from infra.conversations.posts import outbox
from infra.errors import VouchError
from infra.postgres import queue
from infra.postgres.database import Database
from infra.telemetry import metrics

log = structlog.get_logger()

CHECK_SECONDS = 3
# A check raises when its part is not ready.
ReadinessCheck = Callable[[], Awaitable[object]]


class _Probe:
    """Requests share a check that is still running, so that none pile up on a stalled server."""

    def __init__(self, name: str, check: ReadinessCheck) -> None:
        self._name = name
        self._check = check
        self._running: asyncio.Task[str | None] | None = None
        self._fault: str | None = None

    async def fault(self) -> str | None:
        """Why the check fails, or None if it passes."""
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._try())
        # Not wait_for: cancelling a query waits for the server too.
        done, _ = await asyncio.wait([self._running], timeout=CHECK_SECONDS)
        return done.pop().result() if done else f"No answer within {CHECK_SECONDS} seconds."

    async def _try(self) -> str | None:
        try:
            await self._check()
        except Exception as error:
            if not self._fault:
                log.warning("not_ready", part=self._name, exc_info=error)
            self._fault = str(error) if isinstance(error, VouchError) else type(error).__name__
        else:
            self._fault = None
        return self._fault

    async def close(self, server: web.Application) -> None:
        if self._running:
            self._running.cancel()


def create_server(
    db: Database,
    checks: Mapping[str, ReadinessCheck],
    *,
    listed_only_when_failing: Collection[str] = (),
    redact: Callable[[str], str] = str,
) -> web.Application:
    probes = {name: _Probe(name, check) for name, check in checks.items()}
    gauges = _Probe("gauges", lambda: _read_gauges(db))
    disable_created_metrics()  # type: ignore[no-untyped-call]

    async def health(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def readiness(request: web.Request) -> web.Response:
        faults = await asyncio.gather(*(probe.fault() for probe in probes.values()))
        causes = {name: redact(fault) for name, fault in zip(probes, faults, strict=True) if fault}
        parts = {name: True for name in probes if name not in listed_only_when_failing}
        if not causes:
            return web.json_response(parts)
        body = {**parts, **dict.fromkeys(causes, False), "causes": causes}
        return web.json_response(body, status=503)

    async def scrape(request: web.Request) -> web.Response:
        # The counters matter most while Postgres is down, but an old gauge would mislead.
        if await gauges.fault():
            metrics.FAILURES.labels("postgres").inc()
            for gauge in metrics.FROM_POSTGRES:
                gauge.set(math.nan)
        body = generate_latest(metrics.REGISTRY)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    server = web.Application()
    server.router.add_get("/healthz", health)
    server.router.add_get("/readyz", readiness)
    server.router.add_get("/metrics", scrape)
    server.on_cleanup.extend(probe.close for probe in (gauges, *probes.values()))
    return server


def receive_from_slack(server: web.Application, bolt: AsyncApp, signing_secret: str) -> None:
    verifier = SignatureVerifier(signing_secret)

    async def receive(request: web.Request) -> web.Response:
        # Bolt checks too, but only after parsing, and a malformed header makes it raise.
        try:
            is_signed = verifier.is_valid_request(await request.read(), dict(request.headers))
        except (TypeError, ValueError):
            is_signed = False
        if not is_signed:
            raise web.HTTPUnauthorized
        return await to_aiohttp_response(await bolt.async_dispatch(await to_bolt_request(request)))

    server.router.add_post(EVENTS_PATH, receive)


@asynccontextmanager
async def listening(server: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port, which matters where 0 was asked for."""
    runner = web.AppRunner(server, access_log=None, shutdown_timeout=1)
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


async def _read_gauges(db: Database) -> None:
    backlog = await queue.backlog(db)
    metrics.QUEUE_DEPTH.set(backlog.jobs)
    metrics.QUEUE_AGE.set(backlog.oldest_seconds)
    metrics.OPEN_CARDS.set(await ledger.count_undecided(db))
    metrics.UNDELIVERED.set(await outbox.count_pending(db))
