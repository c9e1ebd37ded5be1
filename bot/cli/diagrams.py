"""vouch graph"""

from bot.cli.terminal import say
from graphs.assistant.graph import build_assistant
from infra.errors import VouchError
from infra.knowledge.types import Findings, Scope
from infra.settings import Settings


class _NoDocuments:
    """A graph's shape does not depend on the index, so drawing it starts no server."""

    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        return Findings(passages=[], answerable=False)


def diagrams(settings: Settings) -> dict[str, str]:
    assistant = build_assistant(_NoDocuments(), None, settings)
    graphs = [("assistant", assistant), *assistant.get_subgraphs()]
    return {name: graph.get_graph().draw_mermaid() for name, graph in graphs}


async def graph(settings: Settings, name: str) -> None:
    drawn = diagrams(settings)
    if name not in drawn:
        raise VouchError(f"There is no graph called {name}. Choose from {', '.join(drawn)}.")
    say(drawn[name])
