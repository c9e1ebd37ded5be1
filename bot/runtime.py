"""The running bot: connected to Slack, listening on HTTP, and working through its jobs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import structlog

from bot.changes.configured import apply_setting
from bot.jobs.stranded import raise_quorums
from bot.jobs.worker import working
from bot.listeners.app import create_app
from bot.ops.readiness import Readiness
from bot.ops.restoring import settle_if_restored
from bot.ops.server import create_server, listening, receive_from_slack
from bot.ops.sign_in import receive_sign_ins
from bot.policy.roles import Policy
from bot.policy.toolbox import with_mcp_tools
from bot.services import Services
from bot.slack.client import open_slack
from bot.slack.connection import identify, socket_mode
from bot.slack.directory import Directory
from bot.wiring import open_core, open_tools
from graphs.glossary.graph import build_cascade
from infra.approvals.tool import Tool
from infra.config.settings import Settings
from infra.servers import storage
from infra.telemetry.redaction import Redactor

log = structlog.get_logger()


@dataclass(frozen=True)
class Running:
    services: Services
    port: int
    index_ready: asyncio.Event


@asynccontextmanager
async def running(
    settings: Settings, tools: Sequence[Tool] | None = None
) -> AsyncIterator[Running]:
    """Leaving stops the intake first, then lets running turns finish or hands them back."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        slack = await enter(open_slack(settings))
        identity = await identify(slack)
        core = await enter(open_core(settings))
        await enter(storage.supervise(settings))
        await settle_if_restored(core.db, settings)
        for location in await apply_setting(core.db, settings, is_whole=True):
            log.warning("configured_source_was_removed", location=location)
        directory = Directory(slack, identity)
        own_tools = await open_tools(settings) if tools is None else tools
        toolbox = await enter(with_mcp_tools(settings, own_tools))
        services = Services(
            settings=settings,
            db=core.db,
            slack=slack,
            identity=identity,
            directory=directory,
            policy=Policy(settings, directory, core.db),
            knowledge=core.knowledge,
            library=core.searcher,
            glossary=core.glossary,
            assistant=core.assistant,
            models=core.models,
            cascade=build_cascade(core.glossary, core.knowledge, core.models),
            tools=toolbox,
            sign_ins=toolbox.sign_ins(settings, core.db),
        )
        await services.policy.check_quorums()
        await raise_quorums(services)
        index_ready = await enter(working(services))

        readiness = Readiness(services, index_ready)
        token = settings.slack_app_token
        bolt = create_app(services)
        server = create_server(
            core.db,
            readiness.checks,
            listed_only_when_failing=readiness.listed_only_when_failing,
            redact=Redactor(settings),
        )
        if not token and settings.slack_signing_secret:
            receive_from_slack(server, bolt, settings.slack_signing_secret.get_secret_value())
        if services.sign_ins:
            receive_sign_ins(server, services, services.sign_ins)
        # Before the socket, which the SDK tries for ever if a firewall blocks it.
        port = await enter(listening(server, settings.host, settings.port))
        if token:
            readiness.check_socket = await enter(socket_mode(bolt, slack, token.get_secret_value()))
        log.info("serving", port=port, tools=[tool.spec.name for tool in services.tools])
        yield Running(services, port, index_ready)
