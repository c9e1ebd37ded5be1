"""The code graph's state, and what a model hands in."""

from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import BaseModel, Field

from graphs.citations import Evidence
from graphs.memory import latest_files
from graphs.steps.markdown import paragraphs
from graphs.work import Card, Work
from infra import limits
from infra.approvals.results import RunResult
from infra.conversations.files import File


class Solution(BaseModel, frozen=True):
    reflection: str = Field(description="Why the last try failed. Empty on a first try.")
    explanation: str = Field(description="What the program does, in a sentence or two.")
    language: str = Field(default_factory=str, description="One word: python, sql, bash…")
    imports: str = Field(description="Python's import statements, and nothing else.")
    code: str = Field(description="The rest of the program, without a fence.")

    @property
    def is_python(self) -> bool:
        return self.language.strip().lower() in ("", "py", "python", "python3")

    @property
    def program(self) -> str:
        return paragraphs(self.imports.strip(), self.code.strip("\n"))


@dataclass(kw_only=True)
class Coding(Work):
    pasted: str = ""
    """A program to run as it was typed."""
    lookup: str = ""
    """What the router would look up in the documents for this task."""
    documentation: list[Evidence] = field(default_factory=list)
    tables: list[File] = field(default_factory=list)
    """The whole of each table in the documentation."""
    solutions: list[Solution] = field(default_factory=list)

    SOURCES: ClassVar[str] = "documentation"

    @property
    def draws_on_memory(self) -> bool:
        """Code that was pasted just now owes nothing to earlier replies."""
        return (
            bool(self.solutions)
            or not self.pasted
            or self.is_rerun
            or self.pasted not in self.turn.text
        )

    @property
    def is_rerun(self) -> bool:
        return bool(self.pasted) and self.pasted == self.memory.program

    @property
    def is_python(self) -> bool:
        return not self.solutions or self.solutions[-1].is_python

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
        """All that the program is given. A new attachment replaces an old one of its name.

        A program may list its folder, or be edited, so what it names is no guide. To run the
        last one again is to run it on the same files.
        """
        memory = self.memory
        earlier = memory.program_files or [] if self.draws_on_memory else []
        if memory.program_files is not None and self.is_rerun:
            given = [*earlier, *self.turn.files]
        else:
            given = [*earlier, *memory.files, *self.tables, *self.turn.files]
        return latest_files(given, limits.FILES_FOR_A_PROGRAM)
