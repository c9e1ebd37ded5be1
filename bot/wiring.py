"""Put the parts together from the settings. Each opener closes what it opened."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.policy.approvers import check_rules
from graphs.assistant import build_assistant
from graphs.evidence.library import Library
from graphs.steps.wiring import Graph
from infra.approvals.results import CODE, LINK, SEARCH
from infra.approvals.tool import Tool
from infra.config.settings import Settings
from infra.glossary.glossary import Glossary
from infra.glossary.widening import WideningSearcher
from infra.knowledge.knowledge import Knowledge, open_knowledge
from infra.knowledge.search.reading import Documents
from infra.llm.models import Models, open_models
from infra.postgres.database import Database
from infra.postgres.store import open_store
from infra.sandbox.tool import open_code_tool
from infra.tools.links import open_link_reader
from infra.tools.websearch import open_web_search


async def open_tools(settings: Settings) -> list[Tool]:
    """Everything that needs approval. A new tool is one more line here; None means switched off."""
    tools = [
        open_web_search(settings),
        open_link_reader(settings),
        await open_code_tool(settings),
    ]
    opened = [tool for tool in tools if tool]
    check_rules(settings, {SEARCH, LINK, CODE, *(tool.spec.name for tool in opened)})
    return opened


@dataclass(frozen=True)
class Core:
    """The assistant without a front end."""

    db: Database
    knowledge: Knowledge
    glossary: Glossary
    searcher: Library
    """The knowledge, with questions widened by the glossary."""
    models: Models | None
    assistant: Graph


@asynccontextmanager
async def open_core(settings: Settings) -> AsyncIterator[Core]:
    async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
        models = open_models(settings)
        glossary = Glossary(settings, db)
        widening = WideningSearcher(knowledge, glossary)
        searcher = Library(widening, Documents(db), settings.context_tokens)
        assistant = build_assistant(searcher, models, settings, knowledge.embedder)
        yield Core(db, knowledge, glossary, searcher, models, assistant)
