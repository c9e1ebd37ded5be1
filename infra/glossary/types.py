"""Entries, the rules that their terms follow, and what a lookup returns."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel

from infra.config.settings import Settings
from infra.glossary.spelling import key_of
from infra.text.catalogue import mark

Stage = Literal["rules", "similarity", "model", "person"]


class Entry(BaseModel, frozen=True):
    term: str
    meaning: str = ""
    aliases: tuple[str, ...] = ()
    internal: bool = False
    """A name that should not leave the company. A card warns of it."""

    @property
    def forms(self) -> tuple[str, ...]:
        return (self.term, *self.aliases)


class Candidate(BaseModel, frozen=True):
    term: str
    meaning: str
    confidence: float
    is_new: bool = False
    """The model's suggestion for a term that the glossary lacks."""


class Result(BaseModel, frozen=True):
    word: str
    term: str | None
    """None while the word waits for a person."""
    meaning: str
    stage: Stage
    confidence: float
    candidates: list[Candidate] = []


@dataclass(frozen=True)
class NamingRules:
    length: int
    pattern: re.Pattern[str] | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.term_length, settings.term_pattern)

    def problems(self, term: str) -> list[str]:
        if not key_of(term):
            return [mark("a term needs a letter or a digit")]
        if len(term) > self.length:
            return [
                mark("a term has at most {count} characters (VOUCH_TERM_LENGTH)", count=self.length)
            ]
        if self.pattern and not self.pattern.fullmatch(term):
            return [
                mark(
                    "“{term}” does not match {pattern} (VOUCH_TERM_PATTERN)",
                    term=term,
                    pattern=self.pattern.pattern,
                )
            ]
        return []
