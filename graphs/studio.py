"""The assistant for LangGraph Studio. It has no executor, so it neither searches nor runs code."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict  # Before Python 3.12, pydantic can describe no other.

from graphs.assistant import build_assistant
from graphs.evidence.library import Library
from graphs.state.context import RunContext
from graphs.state.memory import Memory
from graphs.state.turn import Reply, Turn
from graphs.steps.wiring import Builder, Graph
from infra.config.environment import load_settings
from infra.glossary.glossary import Glossary
from infra.glossary.widening import WideningSearcher
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.search.access import Access
from infra.knowledge.search.reading import Documents
from infra.knowledge.types import Scope
from infra.llm.models import open_models
from infra.postgres.store import open_store
from infra.text import storable


class StudioInput(TypedDict):
    text: str


class StudioState(StudioInput, total=False):
    turn: Turn
    memory: Memory
    reply: Reply | None


def for_studio(assistant: Graph, access: Access) -> Graph:
    async def answer(state: StudioState) -> dict[str, Any]:
        """Studio sends JSON, and its user should have only the message to type."""
        text = storable(state["text"])
        turn = Turn(id=uuid4().hex, text=text, author="Studio", scope=access.scope)
        given = {"turn": turn, "memory": state.get("memory", Memory())}
        return await assistant.ainvoke(given, context=RunContext(access))

    graph: Builder = StateGraph(StudioState, input_schema=StudioInput)
    graph.add_node("assistant", answer)
    graph.add_edge(START, "assistant")
    return graph.compile()


@asynccontextmanager
async def open_graph() -> AsyncIterator[Graph]:
    """Over the index and the model that `vouch serve` would use."""
    settings = await asyncio.to_thread(load_settings)
    async with open_store(settings) as db, open_knowledge(settings, db) as knowledge:
        searcher = WideningSearcher(knowledge, Glossary(settings, db))
        library = Library(searcher, Documents(db), settings.context_tokens)
        assistant = build_assistant(library, open_models(settings), settings, knowledge.embedder)
        yield for_studio(assistant, Access(db, Scope(members=True)))
