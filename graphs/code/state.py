"""The code graph's state, and what a model hands in."""

from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from graphs.citations import Evidence
from graphs.steps.markdown import paragraphs
from graphs.work import Card, Work
from infra.approvals.results import RunResult
from infra.conversations.files import File


class Solution(BaseModel, frozen=True):
    reflection: str = Field(description="Why the last try failed. Empty on a first try.")
    explanation: str = Field(description="What the program does, in a sentence or two.")
    imports: str = Field(description="The import statements, and nothing else.")
    code: str = Field(description="The rest of the program, without a fence.")

    @property
    def program(self) -> str:
        return paragraphs(self.imports.strip(), self.code.strip("\n"))


@dataclass(kw_only=True)
class Coding(Work):
    pasted: str = ""
    """A program to run as it was typed."""
    documentation: list[Evidence] = field(default_factory=list)
    solutions: list[Solution] = field(default_factory=list)

    @property
    def program(self) -> str:
        """The latest one put forward."""
        return self.solutions[-1].program if self.solutions else self.pasted

    @property
    def runs(self) -> list[tuple[Card, RunResult]]:
        return [
            (card, RunResult.model_validate(card.outcome.result.data))
            for card in self.cards
            if card.outcome.result and card.outcome.run == "finished"
        ]

    @property
    def files(self) -> list[File]:
        """All that a program may read. A new attachment replaces an old one of its name."""
        return list({file.name: file for file in [*self.memory.files, *self.turn.files]}.values())
