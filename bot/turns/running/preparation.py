"""What the graph is given for a turn: who asks, what they may see and do, and their files."""

from dataclasses import dataclass, replace
from functools import partial

from bot.services import Services
from bot.slack.ids import is_direct, is_workflow
from bot.turns.audience import scope_of
from bot.turns.evidence.gathering import channel_messages, files_of, gather, question_of
from bot.turns.evidence.notice import sentences_on
from bot.turns.evidence.reading import Uses
from bot.turns.language import fixed_for
from bot.turns.running.context import run_context
from bot.turns.running.records import ThreadRecords
from bot.views.kit import blocks
from graphs.state.context import RunContext
from graphs.state.thread import ThreadContent
from graphs.state.turn import Turn
from graphs.word_rules.pasted import asks_to_run
from infra.approvals.results import CODE
from infra.approvals.tool import Tool
from infra.conversations.channels import channel_settings
from infra.conversations.people import preferences
from infra.conversations.posts import outbox
from infra.conversations.threads import Thread
from infra.conversations.turns.inbox import Arrival, InboxRow
from infra.knowledge.types import Scope
from infra.postgres.database import Session


@dataclass(frozen=True)
class Situation:
    """The asker and the conversation, as Slack and the policy see them now."""

    name: str
    private: bool
    trusted_channel: bool
    scope: Scope
    instructions: str


async def situation_of(services: Services, turn: Arrival) -> Situation:
    thread = Thread.from_id(turn.thread_id)
    trusted = await services.policy.is_trusted_channel(thread.channel, seen_shared=turn.shared)
    scope = await scope_of(services, services.db, thread, turn.author)
    own = await channel_settings.of(services.db, scope.channel or thread.channel)
    scope = scope.model_copy(update={"preferred": tuple(own.preferred_sources)})
    return Situation(
        name=(await services.directory.person(turn.author)).name,
        private=(await services.directory.channel(thread.channel)).private,
        trusted_channel=trusted,
        scope=scope if trusted else Scope(members=False, channel=thread.channel),
        instructions=own.instructions,
    )


async def tools_of(services: Services, turn: InboxRow) -> list[Tool]:
    """Every tool, and in the asker's direct messages those of their own accounts too."""
    sign_ins = services.sign_ins if is_direct(Thread.from_id(turn.thread_id).channel) else None
    tools: list[Tool] = []
    for tool in services.tools:
        if sign_ins and tool.spec.signs_in:
            tools += await sign_ins.accounts.tools_of(turn.author, tool.spec)
        else:
            tools.append(tool)
    return tools


async def context_for(
    services: Services, session: Session, turn: InboxRow, situation: Situation
) -> RunContext:
    channel = Thread.from_id(turn.thread_id).channel
    asker = await services.directory.person(turn.author)
    # From a private channel the asker has to confirm what others are shown, and a workflow cannot.
    reaches_people = not (situation.private and is_workflow(turn.author))
    tools = [
        tool
        for tool in await tools_of(services, turn)
        if situation.trusted_channel
        and reaches_people
        and await services.policy.may_use(tool.spec, channel, turn.author, situation.scope.channel)
    ]
    chosen = await preferences.of(session, turn.author)
    model = chosen.model if chosen.model in services.settings.models else None
    uses = Uses(any(tool.spec.name == CODE for tool in tools), services.models, model)
    scope, zone = situation.scope, asker.zone
    guarded = await run_context(
        services.settings,
        services.glossary,
        session,
        turn.thread_id,
        scope=scope,
        tools=tools,
        zone=zone,
    )
    read_channel = partial(channel_messages, services, turn, scope, zone)
    return replace(
        guarded,
        language=fixed_for(services, turn.thread_id) or chosen.language,
        length=chosen.length,
        model=model,
        has_experts=reaches_people and await services.policy.has_expert(channel),
        takes_disputes=not is_workflow(turn.author),
        instructions=situation.instructions,
        shows_drafts=services.pacer.allows_progress("draft"),
        thread=await gather(services, session, turn, scope, uses, zone),
        read_channel=None if is_direct(scope.channel or channel) else read_channel,
        asker_title=asker.title,
        asker_notes=None if is_workflow(turn.author) else chosen.notes * is_direct(channel),
    )


async def turn_for(
    services: Services,
    session: Session,
    row: InboxRow,
    situation: Situation,
    content: ThreadContent,
) -> Turn:
    """The turn as it begins. The thread is told here of whatever was not read."""
    text = await question_of(services, row, situation.scope, content)
    if notes := sentences_on(content, services.settings, for_a_program=asks_to_run(text)):
        notice = blocks.notice("\n".join(notes))
        await outbox.put(session, row.thread_id, f"attachments:{row.id}", notice, guard=None)
    answers = row.question if row.kind == "expert" else None
    return Turn(
        id=row.id,
        text=text,
        author=situation.name,
        scope=situation.scope,
        files=await files_of(session, row, content),
        answers=answers,
        wants_search=row.kind == "search",
        documents=await ThreadRecords(session, row.thread_id).behind(answers) if answers else [],
    )
