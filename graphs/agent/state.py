"""The agent's state: its exchange with the model, and the sources that have come of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from graphs.approval import cards_raised
from graphs.evidence.library import tokens_of
from graphs.state.evidence import Evidence
from graphs.state.working import TurnState
from infra import limits
from infra.approvals.results import CODE, SEARCH
from infra.conversations.files import File


@dataclass(frozen=True)
class Answer:
    """What a call brings."""

    report: dict[str, Any] = field(default_factory=dict)
    found: Sequence[Evidence] = ()
    files: Sequence[File] = ()
    documents: Sequence[str] = ()
    """References to what it draws on, besides the documents that it found."""
    cut: str = ""
    """The title of a source that was too long to be given whole."""


@dataclass(kw_only=True)
class AgentState(TurnState):
    """A source keeps its number for the whole turn, so `evidence` only grows."""

    messages: list[BaseMessage] = field(default_factory=list)
    """This turn's replies and results. A result names its sources by number, as its artifact."""
    hidden: list[int] = field(default_factory=list)
    """Sources that the model has judged useless, or that gave way to later ones."""
    results: list[int] = field(default_factory=list)
    """Sources that this turn's requests brought."""
    result_files: list[File] = field(default_factory=list)
    earlier: list[dict[str, Any]] = field(default_factory=list)
    """Reports on the requests that were decided before the first of `messages`."""
    outcomes_read: int = 0
    closed: list[str] = field(default_factory=list)
    """Tools turned down before the latest reply. Calls within one reply are each decided."""
    wanted: list[str] = field(default_factory=list)
    """Tools that the model has asked to be offered, the latest first."""
    cut: list[str] = field(default_factory=list)
    """The titles of results and pages that were read only in part."""
    note: str = ""
    """A line about the asker, which the reply offers to keep."""
    lookups: int = 0
    """Calls that were answered from what Vouch holds, with no request."""
    failed_checks: int = 0
    looked_again: bool = False
    started_over: bool = False
    """Something that it had read was lost, and what it had written went with it."""

    @property
    def replies(self) -> list[AIMessage]:
        return [message for message in self.messages if isinstance(message, AIMessage)]

    @property
    def open_calls(self) -> list[ToolCall]:
        answered = {each.tool_call_id for each in self.messages if isinstance(each, ToolMessage)}
        calls = (call for reply in self.replies[-1:] for call in reply.tool_calls)
        return [call for call in calls if call["id"] not in answered]

    @property
    def shown(self) -> list[int]:
        return [n for n in range(1, len(self.evidence) + 1) if n not in self.hidden]

    @property
    def failed_runs(self) -> int:
        return sum(not each.result.ok for each in self.of_tool(CODE) if each.result)

    @property
    def wasted_replies(self) -> int:
        """Those with a call that was refused. Every other reply uses up something in `left`."""
        results = (each for each in self.messages if isinstance(each, ToolMessage))
        refused = {each.tool_call_id for each in results if each.status == "error"}
        return sum(any(c["id"] in refused for c in reply.tool_calls) for reply in self.replies)

    @property
    def left(self) -> dict[str, int]:
        return {
            "lookups": limits.LOOKUPS_PER_TURN - self.lookups,
            "approvals": limits.CARDS_PER_TURN - cards_raised(self.decided),
            "web_searches": limits.SEARCHES_PER_TURN - len(self.of_tool(SEARCH)),
            "failed_programs": limits.TRIES_PER_TURN - self.failed_runs,
        }

    def sources(self, numbers: Sequence[int]) -> list[Evidence]:
        return [self.evidence[n - 1] for n in numbers if 1 <= n <= len(self.evidence)]

    def taking(self, answer: Answer, tokens: int) -> tuple[Self, list[int]]:
        """The state with an answer's sources, and their numbers. All that is shown fits `tokens`:
        the last documents give way first, and then the oldest of the rest."""
        evidence = [*self.evidence, *(e for e in answer.found if e not in self.evidence)]
        numbers = [evidence.index(item) + 1 for item in answer.found]
        others = [number for number in self.shown if number not in numbers]
        documents = [number for number in others if evidence[number - 1].kind == "document"]
        hidden = [number for number in self.hidden if number not in numbers]
        excess = sum(tokens_of(evidence[number - 1]) for number in (*others, *numbers)) - tokens
        for number in dict.fromkeys([*reversed(documents), *others]):
            if excess > 0 and numbers:
                excess -= tokens_of(evidence[number - 1])
                hidden.append(number)
        taken = replace(
            self,
            evidence=evidence,
            hidden=hidden,
            result_files=[*self.result_files, *answer.files],
            documents=[*self.documents, *answer.documents],
            cut=[*self.cut, answer.cut] if answer.cut else self.cut,
        )
        return taken, numbers

    def answering(
        self, call: ToolCall, report: dict[str, Any], numbers: Sequence[int] = ()
    ) -> Self:
        text = json.dumps(report | {"left": self.left}, ensure_ascii=False)
        result = ToolMessage(text, tool_call_id=call["id"], artifact=[*numbers])
        return replace(self, messages=[*self.messages, result])

    def refusing(self, call: ToolCall, problem: str) -> Self:
        result = ToolMessage(str(problem), tool_call_id=call["id"], status="error")
        return replace(self, messages=[*self.messages, result])
