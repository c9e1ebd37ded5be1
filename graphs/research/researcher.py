"""The research steps that need judgement, and the model that supplies it."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any, Protocol

from graphs.citations import Evidence, cited_in, numbered, require_supplied
from graphs.research import prompts
from graphs.research.state import Attempt, Check, Research
from graphs.steps.ask import Ask
from infra.knowledge.types import Searcher
from infra.llm.models import BadReply, Models
from infra.text import shorten

# Enough for any question; the rest of a very long message is material, not topic.
RETRIEVAL_LENGTH = 2_000


class Researcher(Protocol):
    async def find(self, ask: Ask) -> list[Evidence]:
        """A first look, which cannot wait for the router's wording of the question."""

    async def find_again(self, ask: Ask, queries: Sequence[str]) -> list[Evidence]: ...

    async def write(self, ask: Ask, state: Research) -> Attempt: ...

    async def check(self, ask: Ask, state: Research) -> Check: ...

    def query(self, ask: Ask, attempt: Attempt) -> str:
        """What to search the web for, where the attempt fell short."""


@dataclass(frozen=True)
class ModelResearcher:
    searcher: Searcher
    models: Models

    async def find(self, ask: Ask) -> list[Evidence]:
        queries = [ask.turn.text]
        if earlier := ask.memory.last_asked:
            queries.append(f"{earlier.question} {ask.turn.text}")
        experts = [each.as_evidence() for each in ask.memory.exchanges if each.kind == "noted"]
        return [*await self.find_again(ask, queries), *experts]

    async def find_again(self, ask: Ask, queries: Sequence[str]) -> list[Evidence]:
        findings = await asyncio.gather(
            *(
                self.searcher.search(shorten(each, RETRIEVAL_LENGTH), ask.turn.scope)
                for each in queries
            )
        )
        best_first = chain.from_iterable(zip_longest(*(found.passages for found in findings)))
        return list(dict.fromkeys(Evidence.from_passage(each) for each in best_first if each))

    async def write(self, ask: Ask, state: Research) -> Attempt:
        def vet(attempt: Attempt) -> None:
            require_supplied(attempt.answer, state.evidence)
            if attempt.coverage == "enough" and not cited_in(attempt.answer):
                raise BadReply("The answer cited no source.")

        def show(fields: dict[str, Any]) -> None:
            if fields.get("coverage") == "enough":
                ask.draft(fields.get("answer"))

        prompt = ask.prompt(
            prompts.WRITE,
            sources=numbered(state.evidence),
            searches=_searches(state),
            objection=state.objection and state.objection.problem,
            question=ask.question,
        )
        writer = self.models.writer(ask.context.model)
        streams = ask.context.shows_drafts
        return await writer.decide(Attempt, prompt, vet=vet, show=show if streams else None)

    async def check(self, ask: Ask, state: Research) -> Check:
        assert state.attempt
        useful = state.useful_numbers
        prompt = ask.prompt(
            prompts.CHECK,
            sources=[source for source in numbered(state.evidence) if source["number"] in useful],
            searches=_searches(state),
            answer=state.attempt.answer,
            question=ask.question,
        )
        return await self.models.fast.decide(Check, prompt)

    def query(self, ask: Ask, attempt: Attempt) -> str:
        return attempt.web_query


def _searches(state: Research) -> list[dict[str, str]]:
    return [
        {
            "proposed": card.request.action.text,
            "decision": card.outcome.decision,
            "query": card.outcome.action.text,
        }
        for card in state.cards
    ]
