"""The research graph's state, and the decisions that steer it."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from graphs.citations import Evidence, cited_in
from graphs.work import Work


class Attempt(BaseModel, frozen=True):
    """Grades and a draft in one reply. The grades come first, so the draft follows from them."""

    relevant: list[int] = Field(description="The numbers of the sources that help.")
    coverage: Literal["enough", "partly", "none"]
    answer: str = Field(description="What the sources support, cited as [1]. Empty for none.")
    missing: str = Field(description="One sentence on what they lack. Empty for enough.")
    other_words: str = Field(description="The question as a document might word it.")
    web_query: str = Field(description="A web search for what is missing. Empty if none can help.")


class Check(BaseModel, frozen=True):
    problem: str = Field(description="What is wrong with the answer. Empty if nothing.")
    support: Literal["supported", "unsupported", "unclear"]
    answers_question: bool
    better_question: str = Field(description="If it fails, the question put more exactly.")


@dataclass(kw_only=True)
class Research(Work):
    evidence: list[Evidence] = field(default_factory=list)
    attempt: Attempt | None = None
    """Its numbers refer to `evidence`, so new evidence always leads to a new attempt."""
    objection: Check | None = None
    """The check that the attempt failed."""
    failed_checks: int = 0
    looked_again: bool = False
    query: str = ""
    """The web search to propose next."""

    @property
    def useful_numbers(self) -> set[int]:
        return {*self.attempt.relevant, *cited_in(self.attempt.answer)} if self.attempt else set()

    @property
    def kept(self) -> list[Evidence]:
        useful = self.useful_numbers
        return [item for number, item in enumerate(self.evidence, 1) if number in useful]
