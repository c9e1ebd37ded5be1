"""What time alone sets off. Each job runs once for the deployment, in whichever process is free."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from bot.home.publish import redraw_outdated
from bot.jobs.rights import forget_unused_rights, request_due_rights
from bot.jobs.source_notices import look_for_notices
from bot.jobs.stranded import close_stranded
from bot.jobs.syncs import request_due_syncs
from bot.services import Services
from bot.slack.client import SlackRefused
from bot.turns.uncalled import tell_channel
from infra.approvals import grants, ledger
from infra.conversations import handoffs, retention
from infra.conversations.channels import channel_settings, rehearsals
from infra.conversations.people import connections
from infra.conversations.turns import inbox
from infra.glossary import pending_store
from infra.knowledge.store import log as change_log
from infra.postgres.queue import Periodic

# A sixth field counts seconds.
EACH_SECOND = "* * * * * *"
EACH_MINUTE = "* * * * *"


async def _meet_deadlines(services: Services) -> None:
    settings, db = services.settings, services.db
    await ledger.expire_due(db)
    await ledger.remind_due(db)
    await handoffs.follow_up_due(db, settings.handoff_ttl or 3 * settings.approval_ttl)
    await pending_store.retire_notices(db)


async def _tell_help_channels(services: Services) -> None:
    """The operator may name a channel before Vouch has been invited to it."""
    for own in await channel_settings.listed(services.db, services.settings):
        if own.is_help_channel(services.settings) and not own.is_told:
            with suppress(SlackRefused):
                await tell_channel(services, services.db, own.channel)


async def _tidy(services: Services) -> None:
    await rehearsals.forget_old(services.db, services.settings.retention_days)
    await inbox.forget_overheard(services.db)
    await grants.forget_expired(services.db)
    await connections.forget_expired(services.db)
    await change_log.trim(services.db)
    if services.settings.retention_days:
        await retention.erase_idle_threads(services.db, services.settings.retention_days)


# A job that fails is not tried again before its next time, so none should be rarer than hourly.
JOBS: dict[str, tuple[str, Callable[[Services], Awaitable[None]]]] = {
    "deadlines": (EACH_SECOND, _meet_deadlines),
    # A redraw may list its reader's conversations, which Slack allows fifty times a minute.
    "home": ("* * * * * */2", redraw_outdated),
    "syncs": ("* * * * * */5", request_due_syncs),
    "rights": ("* * * * * */15", request_due_rights),
    "unused_rights": ("0 * * * *", forget_unused_rights),
    "source_notices": (EACH_MINUTE, look_for_notices),
    "stranded": (EACH_MINUTE, close_stranded),
    "help_channels": (EACH_MINUTE, _tell_help_channels),
    "tidy": (EACH_MINUTE, _tidy),
}


def periodic_jobs(services: Services) -> dict[str, Periodic]:
    return {name: Periodic(cron, partial(run, services)) for name, (cron, run) in JOBS.items()}
