"""What every run of the graph is given, in Slack and in the terminal alike."""

from collections.abc import Iterable
from datetime import tzinfo

from bot.turns.running.records import ThreadRecords
from graphs.state.context import RunContext
from infra.approvals.executor import LedgerExecutor
from infra.approvals.tool import Tool
from infra.config.settings import Settings
from infra.conversations.people import admin_lists
from infra.glossary.glossary import Glossary
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.postgres.database import Session
from infra.sandbox.tool import CodeTool


async def run_context(
    settings: Settings,
    glossary: Glossary,
    session: Session,
    thread_id: str,
    *,
    scope: Scope,
    tools: Iterable[Tool],
    zone: tzinfo,
) -> RunContext:
    """All that guards a run. A front end adds what it knows of the asker and the thread."""
    access = Access(session, scope)
    local = (tool.in_zone(zone) if isinstance(tool, CodeTool) else tool for tool in tools)
    topics = await admin_lists.combined(session, settings, "sensitive_topics")
    return RunContext(
        access=access,
        executor=LedgerExecutor(session, thread_id, local, access.lost),
        sensitive_topics=await glossary.with_other_names(topics),
        records=ThreadRecords(session, thread_id),
        timezone=zone,
    )
