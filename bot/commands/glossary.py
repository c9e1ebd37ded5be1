"""/vouch term and /vouch glossary."""

from contextlib import suppress
from datetime import UTC, datetime

from bot.commands.command import Command
from bot.policy.quotas import require_budget
from bot.policy.roles import Refusal
from bot.services import Services
from bot.slack import files
from bot.slack.client import SlackError
from bot.turns.language import speaking_to
from bot.turns.running.meter import Meter
from bot.views.admin import glossary as view
from bot.views.kit import blocks
from bot.views.kit.blocks import Message
from graphs.glossary.graph import standardise
from infra.conversations.statistics import usage
from infra.errors import VouchError
from infra.glossary import csv_file, pending_store, store
from infra.text.catalogue import tr
from infra.text.mrkdwn import as_typed

USAGE = "import|export"


async def term(services: Services, command: Command) -> list[Message]:
    if not await services.policy.is_trusted_person(command.user):
        raise Refusal("The glossary is for members of this workspace.")
    require_budget(
        services.settings, await usage.load_of(services.db, command.user, datetime.now(UTC))
    )
    with Meter() as meter:
        cascade = services.cascade.with_config(callbacks=[meter])
        result = await standardise(cascade, as_typed(command.text))
    await usage.record(services.db, None, meter.cost)
    if result.stage == "person":
        await _call_admins(services, result.word)
    return view.term(result)


async def glossary(services: Services, command: Command) -> list[Message]:
    slack = services.slack
    match command.split():
        case ("import", ""):
            await slack.views_open(trigger_id=command.trigger_id, view=view.importing())
            return []
        case ("export", ""):
            content = csv_file.export(await store.entries(services.db))
            await files.send(slack, command.user, "glossary.csv", content)
            return blocks.notice(tr("I have sent you glossary.csv as a direct message."))
    raise VouchError(
        "Write /vouch glossary {usage}. Words that wait are on my Home tab.", usage=USAGE
    )


async def _call_admins(services: Services, word: str) -> None:
    """Once for each word. It waits on the Home tab whether or not this gets through."""
    waiting = await pending_store.find(services.db, word)
    if waiting is None or waiting.times_asked > 1:
        return
    for admin in await services.directory.users_in(services.settings.admins):
        async with speaking_to(services, admin):
            [message] = blocks.messages(tr("A word needs a standard term"), view.waiting(waiting))
        with suppress(SlackError):
            sent = await services.slack.tell(admin, **message)
            await pending_store.note_notice(services.db, waiting.id, sent["channel"], sent["ts"])
