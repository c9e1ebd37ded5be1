"""The chat graph's state, and the decision that steers it."""

from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from pydantic import BaseModel, Field

from graphs.citations import Evidence
from graphs.work import Work


class Audit(BaseModel):
    problem: str = Field(description="What is wrong with the reply. Empty if nothing.")
    needs_documents: bool
    supported: bool
    general_knowledge: bool = Field(default_factory=bool)
    restates_cited_reply: bool = Field(default_factory=bool)


@dataclass(kw_only=True)
class Chat(Work):
    messages: list[BaseMessage] = field(default_factory=list)
    """This turn's replies and tool results. Earlier turns come from the memory."""
    evidence: list[Evidence] = field(default_factory=list)
    closed: list[str] = field(default_factory=list)
    """Tools turned down before the latest reply. Calls within one reply get a card each."""
    failed_checks: int = 0
    lookups: int = 0
    """Calls that were answered from what Vouch holds, with no request."""
    wanted: list[str] = field(default_factory=list)
    """Tools that the model has asked to be offered, the latest first."""
    cut: list[str] = field(default_factory=list)
    """The titles of results and pages that were read only in part."""

    @property
    def citable(self) -> list[Evidence]:
        """This turn's sources or, while it has none, those of the thread's last cited answer."""
        return self.evidence or self.memory.answer_sources

    @property
    def cited_reply(self) -> str:
        """That answer, unless its numbers would now pass for those of this turn's sources."""
        return self.memory.answer.text if self.memory.answer and not self.evidence else ""

    @property
    def replies(self) -> list[AIMessage]:
        return [message for message in self.messages if isinstance(message, AIMessage)]

    @property
    def open_calls(self) -> list[ToolCall]:
        answered = {each.tool_call_id for each in self.messages if isinstance(each, ToolMessage)}
        return [call for call in self.replies[-1].tool_calls if call["id"] not in answered]
