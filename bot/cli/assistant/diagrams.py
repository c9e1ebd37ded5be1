"""vouch graph"""

from langchain_core.runnables.graph import Graph as Picture
from psycopg_pool import AsyncConnectionPool

from bot.cli.terminal import say
from graphs.agent.graph import CORE, PARTS
from graphs.assistant import build_assistant
from graphs.evidence.library import Library
from graphs.glossary.graph import build_cascade
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.glossary.glossary import Glossary
from infra.knowledge.knowledge import open_knowledge
from infra.knowledge.search.reading import Documents
from infra.llm.models import Models
from infra.postgres.database import Database


async def graph(settings: Settings, name: str) -> None:
    # A graph's shape does not depend on what is stored, so no server is started or called.
    db = Database("", AsyncConnectionPool(open=False))
    async with open_knowledge(settings, db) as knowledge:
        pictures = pictures_of(Library(knowledge, Documents(db)), settings)
        pictures["glossary"] = build_cascade(Glossary(settings, db), knowledge, None).get_graph()
    if name not in pictures:
        raise VouchError(
            "There is no graph called {name}. Choose from {names}.",
            name=name,
            names=", ".join(pictures),
        )
    say(pictures[name].draw_mermaid(with_styles=False))


def pictures_of(library: Library, settings: Settings) -> dict[str, Picture]:
    """The entry graph as it is set up, both graphs that it can hold, and the agent's parts."""
    with_model = build_assistant(library, Models(settings), settings)
    without = build_assistant(library, None, settings)
    pictures = {"assistant": (with_model if settings.has_model else without).get_graph()}
    for assistant in (with_model, without):
        pictures |= {name: inner.get_graph() for name, inner in assistant.get_subgraphs()}
    whole = pictures["agent"]
    for name, own in PARTS.items():
        nodes = {id: node for id, node in whole.nodes.items() if id in (*CORE, *own)}
        edges = [edge for edge in whole.edges if edge.source in nodes and edge.target in nodes]
        pictures[name] = Picture(nodes, edges)
    return pictures
