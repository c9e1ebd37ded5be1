"""vouch graph"""

from psycopg_pool import AsyncConnectionPool

from bot.cli.terminal import say
from graphs.assistant.graph import build_assistant
from graphs.glossary.graph import build_cascade
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.glossary.glossary import Glossary
from infra.knowledge.knowledge import open_knowledge
from infra.postgres.database import Database


async def graph(settings: Settings, name: str) -> None:
    # A graph's shape does not depend on what is stored, so no server is started.
    db = Database("", AsyncConnectionPool(open=False))
    async with open_knowledge(settings, db) as knowledge:
        assistant = build_assistant(knowledge, None, settings)
        cascade = build_cascade(Glossary(settings, db), knowledge, None)
    graphs = {
        "assistant": assistant.get_graph(),
        **{part: subgraph.get_graph() for part, subgraph in assistant.get_subgraphs()},
        "glossary": cascade.get_graph(),
    }
    if name not in graphs:
        raise VouchError(f"There is no graph called {name}. Choose from {', '.join(graphs)}.")
    say(graphs[name].draw_mermaid(with_styles=False))
