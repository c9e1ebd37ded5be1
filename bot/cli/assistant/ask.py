"""vouch ask: the same assistant, ledger and executor, with this terminal as the approver."""

import sys
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from bot.cli.assistant.card import decide_in_terminal, read
from bot.cli.documents.search import warn_of_withheld
from bot.cli.terminal import operator, say
from bot.policy.approvers import quorum_of
from bot.policy.toolbox import with_mcp_tools
from bot.turns.evidence.notice import sentences_on
from bot.turns.evidence.reading import Uses, content_of, examine, keep, open_reader
from bot.turns.running.context import run_context
from bot.turns.running.driver import Driver, require_length, sharing_a_card
from bot.wiring import Core, open_core, open_tools
from graphs.conversation import Finished, Paused
from graphs.state.context import Draft, Progress, RunContext
from graphs.state.thread import ThreadContent
from graphs.state.turn import Reply, Turn
from graphs.word_rules.pasted import asks_to_run
from infra import limits
from infra.approvals.ledger import Card
from infra.approvals.results import CODE
from infra.approvals.tool import Tool
from infra.approvals.types import ToolSpec
from infra.config.settings import Settings
from infra.conversations import attachments, files, threads
from infra.conversations.attachments import StoredAttachment
from infra.conversations.threads import TERMINAL, Thread
from infra.errors import VouchError
from infra.knowledge.types import Scope
from infra.postgres.database import Session
from infra.text import storable


async def ask(
    settings: Settings,
    question: str,
    paths: Sequence[Path],
    thread_id: str | None,
    channel: str | None,
) -> None:
    thread_id = thread_id or Thread(TERMINAL, uuid4().hex[:12]).id
    if Thread.from_id(thread_id).channel != TERMINAL:
        raise VouchError("Only a conversation of `vouch ask` can be continued here.")
    async with (
        _tools_for_one_person(settings, channel) as tools,
        open_core(settings) as core,
        core.db.session() as session,
        session.try_lock(thread_id) as locked,
    ):
        if not locked:
            raise VouchError("That conversation is open in another terminal.")
        await warn_of_withheld(session)
        await threads.touch(session, thread_id)
        scope, zone = (
            Scope(members=True, channel=channel),
            datetime.now().astimezone().tzinfo or UTC,
        )
        context = await run_context(
            settings, core.glossary, session, thread_id, scope=scope, tools=tools, zone=zone
        )
        driver = Driver(settings, core.assistant, session, thread_id)
        specs = {tool.spec.name: tool.spec for tool in tools}
        terminal = _Terminal(settings, core, session, thread_id, specs, context, driver)
        uses = Uses(programs=CODE in specs, models=core.models)
        attached = await _attach(session, thread_id, paths, uses)
        reply = None
        while (text := question or read("\nYou: ")) is not None:
            turn = Turn(
                id=uuid4().hex,
                text=storable(text),
                author=operator(),
                scope=scope,
                files=[each.file for each in attached if each.file],
            )
            stored = await attachments.of_thread(session, thread_id)
            content = await content_of(session, stored, {each.id for each in attached}, uses)
            reply = await terminal.answer(turn, content)
            attached = []
            if question:
                break
    say(f"\nTo continue: vouch ask --thread {thread_id}", err=True, dim=True)
    if question and reply and reply.kind == "failure":
        sys.exit(1)


@asynccontextmanager
async def _tools_for_one_person(
    settings: Settings, channel: str | None
) -> AsyncIterator[list[Tool]]:
    """A terminal has only two eyes, so it gets nothing that takes four, or a quorum.

    Nor is it anyone in Slack, so it has no account of its own at a server.
    """
    if not settings.self_approval:
        yield []
        return
    async with with_mcp_tools(settings, await open_tools(settings)) as tools:
        yield [
            tool
            for tool in tools
            if tool.spec.is_offered_in(channel)
            and quorum_of(settings, tool.spec.name) == 1
            and not tool.spec.personal
        ]


@dataclass(frozen=True)
class _Terminal:
    settings: Settings
    core: Core
    session: Session
    thread_id: str
    tools: Mapping[str, ToolSpec]
    context: RunContext
    driver: Driver

    async def answer(self, turn: Turn, content: ThreadContent) -> Reply:
        require_length(turn.text)
        for sentence in sentences_on(content, self.settings, for_a_program=asks_to_run(turn.text)):
            say(sentence, err=True)
        context = replace(self.context, thread=content)
        async with self.driver.run(turn.id, context, _show_progress) as run:
            position = await self.driver.conversation.begin(turn, run)
            while isinstance(position, Paused):
                position = await self.driver.resume(position, await self._decide(position), run)
        assert isinstance(position, Finished)
        await self._print(position.reply)
        return position.reply

    async def _decide(self, paused: Paused) -> Card:
        card = await self.driver.open_card(
            paused,
            sharing_a_card(paused, self.tools, lambda tool: operator()),
            operator(),
            self.core.glossary,
            approvers=(),
            copies=(),
            private=False,
            confirmed=True,
            grant=None,
        )
        return await decide_in_terminal(self.session, card, operator())

    async def _print(self, reply: Reply) -> None:
        say(f"\n{reply.text}")
        for source in reply.sources:
            details = dict.fromkeys([source.title, source.place, source.name, source.link])
            say(f"[{source.number}] {' · '.join(filter(None, details))}", dim=True)
        folder = Path(tempfile.mkdtemp(prefix="vouch-")) if reply.files else Path()
        for file in reply.files:
            name, content = await files.load(self.session, self.thread_id, file.id)
            path = folder / name.replace("/", "_")
            path.write_bytes(content)
            say(f"Saved {path}")


async def _attach(
    session: Session, thread_id: str, paths: Sequence[Path], uses: Uses
) -> list[StoredAttachment]:
    if (
        len({path.name for path in paths}) < len(paths)
        or len(paths) > limits.ATTACHMENTS_PER_MESSAGE
    ):
        raise VouchError(
            f"Attach at most {limits.ATTACHMENTS_PER_MESSAGE} files, with different names."
        )
    for path in paths:
        if path.stat().st_size > limits.ATTACHMENT_BYTES:
            raise VouchError(f"{path} is over {limits.ATTACHMENT_BYTES // limits.MEGABYTE} MB.")
    if sum(path.stat().st_size for path in paths) > limits.MESSAGE_ATTACHMENT_BYTES:
        total = limits.MESSAGE_ATTACHMENT_BYTES // limits.MEGABYTE
        raise VouchError(f"Attach at most {total} MB of files at once.")
    message = uuid4().hex
    kept = []
    async with open_reader() as reader:
        for path in paths:
            file = StoredAttachment(
                thread_id=thread_id,
                id=uuid4().hex,
                turn_id=message,
                message_id=message,
                owner=operator(),
                name=storable(path.name),
            )
            content = path.read_bytes()
            file = await examine(reader, file, content, uses)
            kept.append(await keep(session, file, content, uses))
    return kept


def _show_progress(event: Progress | Draft) -> None:
    if isinstance(event, Progress):
        say(f"{event.stage}…", err=True, dim=True)
