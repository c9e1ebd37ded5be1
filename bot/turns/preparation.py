"""What the graph is given for a turn: who asks, what they may see and do, and their files."""

from dataclasses import dataclass

from bot.services import Services
from bot.slack.files import FileUnavailable, download
from bot.views import blocks
from graphs.turn import RunContext, Turn
from infra import limits
from infra.approvals.executor import LedgerExecutor
from infra.approvals.results import CODE
from infra.conversations import admin_lists, files, outbox, preferences
from infra.conversations.files import File
from infra.conversations.inbox import InboxRow
from infra.conversations.threads import Thread
from infra.knowledge.types import Scope
from infra.postgres.database import Session


@dataclass(frozen=True)
class Situation:
    """The asker and the conversation, as Slack and the policy see them now."""

    name: str
    private: bool
    trusted_channel: bool
    scope: Scope


async def situation_of(services: Services, turn: InboxRow) -> Situation:
    channel = Thread.from_id(turn.thread_id).channel
    member = await services.policy.is_trusted_person(turn.author)
    trusted = await services.policy.is_trusted_channel(channel, seen_shared=turn.shared)
    return Situation(
        name=(await services.directory.person(turn.author)).name,
        private=(await services.directory.channel(channel)).private,
        trusted_channel=trusted,
        scope=Scope(members=member and trusted, channel=channel),
    )


async def context_for(
    services: Services, session: Session, turn: InboxRow, situation: Situation
) -> RunContext:
    channel = Thread.from_id(turn.thread_id).channel
    tools = [
        tool
        for tool in services.tools
        if situation.trusted_channel
        and await services.policy.may_use(tool.spec, channel, turn.author)
    ]
    chosen = await preferences.of(session, turn.author)
    return RunContext(
        executor=LedgerExecutor(session, turn.thread_id, tools),
        language=chosen.language,
        length=chosen.length,
        model=chosen.model if chosen.model in services.settings.models else None,
        has_experts=await services.policy.has_expert(),
        shows_drafts=services.pacer.allows_progress("draft"),
        sensitive_topics=await admin_lists.combined(session, services.settings, "sensitive_topics"),
    )


async def turn_for(
    services: Services, session: Session, row: InboxRow, situation: Situation
) -> Turn:
    # Only programs read attachments, so with no sandbox they are not fetched.
    runs_code = any(tool.spec.name == CODE for tool in services.tools)
    return Turn(
        id=row.id,
        text=row.text,
        author=situation.name,
        scope=situation.scope,
        files=await _fetch_attachments(services, session, row) if runs_code else [],
        answers=row.question if row.kind == "expert" else None,
    )


async def _fetch_attachments(services: Services, session: Session, turn: InboxRow) -> list[File]:
    fetched: list[File] = []
    problems = []
    for attachment in turn.attachments:
        name = attachment["name"]
        try:
            if len(fetched) == limits.ATTACHMENTS_PER_MESSAGE:
                raise FileUnavailable(f"I read at most {len(fetched)} files of a message")
            name, content = await download(services.slack, attachment, limits.ATTACHMENT_BYTES)
            if any(file.name == name for file in fetched):
                raise FileUnavailable("another file of the message has the same name")
        except FileUnavailable as reason:
            problems.append(f"I could not use {name}: {reason}.")
        else:
            fetched.append(await files.store_attachment(session, turn.thread_id, name, content))
    if problems:
        notice = blocks.notice("\n".join(problems))
        await outbox.put(session, turn.thread_id, f"attachments:{turn.id}", notice)
    return fetched
