"""One word's way through the cascade. It is safe to repeat, so nothing is checkpointed."""

from dataclasses import dataclass, field

from graphs.glossary.prompts import TermProposal
from infra.glossary.types import Candidate, Result
from infra.knowledge.types import Passage


@dataclass
class Word:
    word: str


@dataclass
class Standardised:
    result: Result | None = None


@dataclass
class Standardising(Standardised, Word):
    candidates: list[Candidate] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    proposal: TermProposal | None = None
    rejected: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each term that failed validation, with its errors."""
