"""The commands that every member has."""

from bot.commands.command import Command
from bot.policy import Refusal
from bot.services import Services
from bot.views import blocks, indexing, modals
from bot.views.blocks import Message, moment
from infra.approvals import ledger
from infra.conversations import preferences
from infra.postgres import queue


async def status(services: Services, command: Command) -> list[Message]:
    if not await services.policy.is_trusted_person(command.user):
        raise Refusal("The status is for members of this workspace.")
    index, configured = await services.knowledge.status(), services.settings
    indexed = f"indexed {moment(index.indexed_at)}" if index.indexed_at else "never indexed"
    lines = [
        f"Documents: {index.documents:,}, in {index.passages:,} passages, {indexed}"
        + (". A reindex is running." if index.reindexing else ""),
        *(blocks.escape(line, 300) for line in indexing.work_in_hand(index)),
        f"Answers: written by {configured.model}"
        if configured.has_model
        else "Answers: quoted from the documents, with no model",
        f"With approval: {', '.join(tool.spec.title for tool in services.tools) or 'nothing'}",
        f"Open requests: {await ledger.count_undecided(services.db):,}",
        f"Queued jobs: {(await queue.backlog(services.db)).jobs:,}",
    ]
    return blocks.notice("\n".join(lines))


async def settings(services: Services, command: Command) -> list[Message]:
    current = await preferences.of(services.db, command.user)
    view = modals.settings(current, services.settings.models)
    await services.slack.views_open(trigger_id=command.trigger_id, view=view)
    return []
