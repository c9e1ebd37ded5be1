"""The commands that every member has."""

from bot.commands.command import Command
from bot.policy.roles import Refusal
from bot.services import Services
from bot.turns.audience import own_scope
from bot.views import modals
from bot.views.admin import indexing
from bot.views.kit.blocks import Message, escape, listing, messages, moment
from infra.approvals import ledger
from infra.conversations.people import preferences
from infra.knowledge.knowledge import Status
from infra.knowledge.search.access import Access
from infra.postgres import queue
from infra.text.catalogue import tr, translated, trn


async def status(services: Services, command: Command) -> list[Message]:
    if not await services.policy.is_trusted_person(command.user):
        raise Refusal("The status is for members of this workspace.")
    index, configured = await services.knowledge.status(), services.settings
    scope = await own_scope(services, services.db, command.user)
    documents, passages = await Access(services.db, scope).hidden_in_mirrors()
    seen = {"documents": index.documents - documents, "passages": index.passages - passages}
    tools = ", ".join(translated(tool.spec.title) for tool in services.tools)
    lines = [
        _size(index.model_copy(update=seen)),
        *(indexing.as_mrkdwn(line, 300) for line in indexing.work_in_hand(index)),
        tr("Answers: written by {model}", model=escape(configured.model))
        if configured.has_model
        else tr("Answers: quoted from the documents, with no model"),
        tr("With approval: {tools}", tools=escape(tools, 2_000))
        if tools
        else tr("With approval: nothing"),
        tr("Open requests: {count:,}", count=await ledger.count_undecided(services.db)),
        tr("Queued jobs: {count:,}", count=(await queue.backlog(services.db)).jobs),
    ]
    return messages("\n".join(lines), listing(lines))


def _size(index: Status) -> str:
    if index.indexed_at:
        line = trn(
            "Documents: {documents:,}, in {count:,} passage, indexed {time}",
            "Documents: {documents:,}, in {count:,} passages, indexed {time}",
            index.passages,
            documents=index.documents,
            time=moment(index.indexed_at),
        )
    else:
        line = trn(
            "Documents: {documents:,}, in {count:,} passage, never indexed",
            "Documents: {documents:,}, in {count:,} passages, never indexed",
            index.passages,
            documents=index.documents,
        )
    return f"{line}. {tr('A reindex is running.')}" if index.reindexing else line


async def settings(services: Services, command: Command) -> list[Message]:
    current = await preferences.of(services.db, command.user)
    view = modals.settings(current, services.settings.models)
    await services.slack.views_open(trigger_id=command.trigger_id, view=view)
    return []
