"""Answering a model's calls: those that only read what Vouch holds, and those that were decided."""

import asyncio
import json
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from graphs.approval import response_evidence
from graphs.chat import links, offers
from graphs.chat.state import Chat
from graphs.citations import Evidence, numbered
from graphs.material.evidence import match_scores
from graphs.steps.ask import Ask
from graphs.steps.library import Library, tokens_of, within
from graphs.steps.web import Verifier
from infra.approvals.results import LINK, SEARCH
from infra.approvals.types import Outcome, Result
from infra.knowledge.search.reading import BYTES_PER_TOKEN
from infra.text import shorten, storable

SEARCH_DOCUMENTS, FIND_TOOLS = "search_documents", "find_tools"
RESULT_LENGTH = 8_000
_LEAST_TOKENS = 600


@dataclass(frozen=True)
class Answer:
    report: dict[str, Any] = field(default_factory=dict)
    found: list[Evidence] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    cut: str = ""
    """The title of a source that was too long to be given whole."""

    def added_to(self, state: Chat, call: ToolCall) -> Chat:
        evidence = [*state.evidence, *(item for item in self.found if item not in state.evidence)]
        report = self.report | {"sources": numbered(evidence)[len(state.evidence) :]}
        message = ToolMessage(json.dumps(report, ensure_ascii=False), tool_call_id=call["id"])
        return replace(
            state,
            messages=[*state.messages, message],
            evidence=evidence,
            wanted=[*self.tools, *state.wanted],
            cut=[*state.cut, self.cut] if self.cut else state.cut,
        )


@dataclass(frozen=True)
class Calls:
    library: Library
    verifier: Verifier

    async def look_up(self, call: ToolCall, state: Chat, ask: Ask) -> Answer | None:
        """None if the call is for a tool, and so for the executor."""
        name, given = call["name"], call["args"]
        if name == SEARCH_DOCUMENTS:
            ask.progress("reading")
            library = replace(self.library, tokens=self._room(state))
            return Answer(found=await library.gather([given["query"]], ask.turn.scope))
        if name == FIND_TOOLS:
            names = [s.name for s in offers.best_matches(offers.chat_tools(ask), given["words"])]
            return Answer({"now_offered": names}, tools=names)
        if name == LINK and (parts := await links.indexed(given["address"], ask, self.library)):
            return await self._best_of(parts, state, ask)
        return None

    async def report(self, outcome: Outcome, state: Chat, ask: Ask) -> Answer:
        """What was decided, and what came of it."""
        report: dict[str, Any] = {"decision": outcome.decision, "by": outcome.decided_by}
        if outcome.decision == "edit":
            report["edited_to"] = outcome.action.text
        if outcome.decision == "respond":
            return Answer(report, [response_evidence(outcome)])
        if not outcome.result:
            return Answer(report | {"reason": outcome.note})
        answer = await self._read(outcome, outcome.result, state, ask)
        return replace(answer, report=report | answer.report)

    async def _read(self, outcome: Outcome, result: Result, state: Chat, ask: Ask) -> Answer:
        tool, text = outcome.action.tool, storable(result.text)
        if tool == SEARCH:
            ask.progress("searching")
            return Answer(found=(await self.verifier.verify(ask, outcome)).pages)
        if tool == LINK:
            return await self._best_of(links.fetched(result), state, ask)
        spec = ask.tools.get(tool)
        if spec and not spec.typed:
            return Answer({"result": shorten(text, RESULT_LENGTH)})
        given = text.encode()[: self._room(state) * BYTES_PER_TOKEN].decode(errors="ignore")
        source = Evidence(
            kind="tool",
            title=tool,
            text=given,
            standing="" if result.ok else "the tool reported an error",
            part="" if given == text else "only the beginning of a longer result",
        )
        return Answer(found=[source], cut=tool if source.part else "")

    async def _best_of(self, parts: list[Evidence], state: Chat, ask: Ask) -> Answer:
        """A page whole if it fits, else the parts that match the question, in reading order."""
        scores = await asyncio.to_thread(match_scores, links.unlinked(ask.question), parts)
        best_first = sorted(range(len(parts)), key=lambda index: -scores[index])
        count = len(within(self._room(state, 0.8), (parts[index] for index in best_first)))
        found = [parts[index] for index in sorted(best_first[:count])]
        if len(found) == len(parts):
            return Answer(found=found)
        return Answer({"note": "These are only parts of the page."}, found, cut=parts[0].title)

    def _room(self, state: Chat, share: float = 0.5) -> int:
        """Tokens for the next result: a share of what is left, since more calls may follow."""
        left = self.library.tokens - sum(map(tokens_of, state.evidence))
        return max(int(left * share), _LEAST_TOKENS)
