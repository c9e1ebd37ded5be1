"""The research graph's state, and the decisions that steer it."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from graphs.citations import Evidence, cited_in
from graphs.work import Ending, Work


class Attempt(BaseModel, frozen=True):
    """Grades and a draft in one reply. The grades come first, so the draft follows from them."""

    relevant: list[int] = Field(description="The numbers of the sources that help.")
    coverage: Literal["enough", "partly", "none"]
    answer: str = Field(description="What the sources support, cited as [1]. Empty for none.")
    missing: str = Field(description="One sentence on what they lack. Empty for enough.")
    # A factory keeps a default out of the schema, where some servers refuse one.
    read_more: list[int] = Field(default_factory=list, description="Sources to see the rest of.")
    queries: list[str] = Field(default_factory=list, description="Up to four, for the documents.")
    needs_program: bool = Field(default_factory=bool)
    ask_back: str = Field(default_factory=str, description="One question for the member, or empty.")
    general_answer: str = Field(default_factory=str, description="Uncited, and only for none.")
    web_query: str = Field(description="A web search for what is missing. Empty if none can help.")
    other_words: SkipJsonSchema[str] = ""
    """0.1.0's one query."""

    @property
    def is_general(self) -> bool:
        return self.coverage == "none" and bool(self.general_answer.strip())

    @property
    def has_part(self) -> bool:
        return self.coverage == "partly" and bool(cited_in(self.answer))


class Check(BaseModel, frozen=True):
    problem: str = Field(description="What is wrong with the answer. Empty if nothing.")
    support: Literal["supported", "unsupported", "unclear"]
    answers_question: bool
    better_question: str = Field(description="If it fails, the question put more exactly.")


class Handover(Ending, total=False):
    documentation: list[Evidence]
    """In place of an ending: the sources over which a program must compute the answer."""


@dataclass(kw_only=True)
class Research(Work):
    evidence: list[Evidence] = field(default_factory=list)
    attempt: Attempt | None = None
    """Its numbers refer to `evidence`, so new evidence always leads to a new attempt."""
    objection: Check | None = None
    """The check that the attempt failed."""
    failed_checks: int = 0
    looked_again: bool = False
    has_read_on: bool = False
    started_over: bool = False
    """Something that it had read was lost, and what it had written went with it."""
    query: str = ""
    """The web search to propose next."""

    @property
    def useful_numbers(self) -> set[int]:
        return {*self.attempt.relevant, *cited_in(self.attempt.answer)} if self.attempt else set()

    @property
    def kept(self) -> list[Evidence]:
        return self._numbered(self.useful_numbers) if self.attempt else self.evidence

    @property
    def unfinished(self) -> list[Evidence]:
        """The parts of documents whose rest the attempt asks for, once in a turn."""
        wanted = self.attempt.read_more if self.attempt and not self.has_read_on else []
        return [item for item in self._numbered({*wanted}) if item.part and item.passage_ids]

    def _numbered(self, numbers: set[int]) -> list[Evidence]:
        return [item for number, item in enumerate(self.evidence, 1) if number in numbers]
