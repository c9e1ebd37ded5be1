"""The research steps that need judgement, and the model that supplies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from graphs.citations import Evidence, cited_in, documents_of, numbered, require_supplied
from graphs.material.evidence import fits, own_evidence
from graphs.material.pointing import meant
from graphs.research import prompts
from graphs.research.state import Attempt, Check, Research
from graphs.steps.ask import Ask
from graphs.steps.library import Library, first_queries
from graphs.steps.links import addresses_in, without_invented
from graphs.steps.phrases import Phrase
from infra.knowledge.types import Searcher
from infra.llm.failures import BadReply
from infra.llm.models import Models

_OWN_PART = "not all of the thread and its files is here"


class Researcher(Protocol):
    async def find(self, ask: Ask) -> list[Evidence]:
        """A first look, which cannot wait for the router's wording of the question."""

    async def find_again(
        self,
        ask: Ask,
        queries: Sequence[str],
        kept: Sequence[Evidence] = (),
        unfinished: Sequence[Evidence] = (),
    ) -> list[Evidence]:
        """What was `kept`, the rest of what was `unfinished`, and what the queries find."""

    async def write(self, ask: Ask, state: Research) -> Attempt: ...

    async def check(self, ask: Ask, state: Research) -> Check: ...

    def query(self, ask: Ask, attempt: Attempt) -> str:
        """What to search the web for, where the attempt fell short."""


@dataclass(frozen=True)
class ModelResearcher:
    searcher: Searcher
    models: Models

    @property
    def library(self) -> Library:
        return Library.of(self.searcher)

    async def find(self, ask: Ask) -> list[Evidence]:
        earlier = ask.memory.last_asked
        queries = first_queries(
            meant(ask.turn.text, ask.context.material), earlier.question if earlier else ""
        )
        experts = [each.as_evidence() for each in ask.memory.exchanges if each.kind == "noted"]
        return await self.find_again(ask, queries, experts)

    async def find_again(
        self,
        ask: Ask,
        queries: Sequence[str],
        kept: Sequence[Evidence] = (),
        unfinished: Sequence[Evidence] = (),
    ) -> list[Evidence]:
        material, tokens = ask.context.material, self.library.tokens
        own = own_evidence(material, " ".join(queries), tokens)
        if not fits(material, tokens):
            own = [item.model_copy(update={"part": _OWN_PART}) for item in own]
        beside = [*dict.fromkeys([*kept, *own])]
        return await self.library.gather(queries, ask.turn.scope, beside=beside, read_on=unfinished)

    async def write(self, ask: Ask, state: Research) -> Attempt:
        ask = ask.having_seen(documents_of(state.evidence))

        def vet(attempt: Attempt) -> None:
            require_supplied(attempt.answer, state.evidence)
            is_final = attempt.coverage == "enough" and not attempt.needs_program
            if is_final and not cited_in(attempt.answer):
                raise BadReply("The answer cited no source.")

        def show(fields: dict[str, Any]) -> None:
            if fields.get("coverage") == "enough":
                ask.draft(fields.get("answer"))

        languages = await self.library.languages(ask.turn.scope)
        prompt = ask.prompt(
            prompts.WRITE,
            sources=numbered(state.evidence),
            document_languages=sorted(languages),
            documents=_why_no_other_look(ask, state),
            searches=_searches(state),
            objection=state.objection and state.objection.problem,
            question=ask.question,
        )
        writer = self.models.writer(ask.context.model)
        streams = ask.context.shows_drafts
        attempt = await writer.decide(Attempt, prompt, vet=vet, show=show if streams else None)
        known = addresses_in(ask.turn.text, *(item.text for item in state.evidence))
        vetted = {
            name: without_invented(getattr(attempt, name), known, ask.say(Phrase.NO_LINK))
            for name in ("answer", "general_answer", "missing", "ask_back")
        }
        return attempt.model_copy(update=vetted)

    async def check(self, ask: Ask, state: Research) -> Check:
        attempt = state.attempt
        assert attempt
        prompt = ask.prompt(
            prompts.CHECK_GENERAL if attempt.is_general else prompts.CHECK,
            sources=numbered(state.evidence),
            searches=_searches(state),
            answer=attempt.general_answer if attempt.is_general else attempt.answer,
            missing=attempt.missing,
            question=ask.question,
        )
        return await self.models.fast.decide(Check, prompt)

    def query(self, ask: Ask, attempt: Attempt) -> str:
        return attempt.web_query


def _why_no_other_look(ask: Ask, state: Research) -> str:
    if not ask.turn.scope.members:
        return "They are closed to this conversation."
    return "They have been searched again already." if state.looked_again else ""


def _searches(state: Research) -> list[dict[str, str]]:
    # A query may hold what has since been lost.
    cards = [] if state.started_over else state.cards
    return [
        {
            "proposed": card.request.action.text,
            "decision": card.outcome.decision,
            "query": card.outcome.action.text,
        }
        for card in cards
    ]
