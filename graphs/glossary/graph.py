"""The cascade. It stops at the first stage whose result is both confident and valid."""

import json
from dataclasses import dataclass

import structlog
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from graphs.glossary.prompts import PROPOSE, TermProposal
from graphs.glossary.state import Standardised, Standardising, Word
from graphs.steps.wiring import Next, go
from infra import limits
from infra.errors import VouchError
from infra.glossary import pending_store
from infra.glossary.glossary import Glossary
from infra.glossary.lexicon import Lexicon
from infra.glossary.merging import MEANING_LENGTH
from infra.glossary.similarity import CONFIDENT, is_settled
from infra.glossary.spelling import checked_word, tidy
from infra.glossary.types import Candidate, Result, Stage
from infra.knowledge.types import OUTSIDERS, Scope, Searcher
from infra.llm.failures import ModelFailure
from infra.llm.models import Models
from infra.text import shorten

log = structlog.get_logger()

Cascade = CompiledStateGraph[Standardising, None, Word, Standardised]

# A glossary up to this size goes to the model whole, since a translation looks like no entry.
WHOLE_GLOSSARY = 100
_PREVIEW_LENGTH = 200


@dataclass(frozen=True)
class Steps:
    glossary: Glossary
    searcher: Searcher
    models: Models | None

    async def rules(self, state: Standardising) -> Next:
        form = (await self.glossary.lexicon()).lookup(state.word)
        if form is None:
            return go("similarity")
        match = Candidate(term=form.entry.term, meaning=form.entry.meaning, confidence=1)
        # The naming rules may have changed since the entry was made.
        if self.glossary.rules.problems(match.term):
            return go("person", candidates=[match])
        return go(END, result=_settled(state, match, "rules"))

    async def similarity(self, state: Standardising) -> Next:
        closest = await self.glossary.similarity.closest(state.word, await self.glossary.lexicon())
        if is_settled(closest) and not self.glossary.rules.problems(closest[0].term):
            return go(END, result=_settled(state, closest[0], "similarity"))
        return go("retrieve" if self.models else "person", candidates=closest)

    async def retrieve(self, state: Standardising) -> dict[str, object]:
        try:
            # Admins see what the model makes of these, so they are documents for all members.
            # What it finds may reach an allowed guest, whom no mirror admits.
            findings = await self.searcher.search(state.word, Scope(members=True, person=OUTSIDERS))
        except VouchError as error:
            log.warning("glossary_search_failed", reason=type(error).__name__)
            return {}
        return {"passages": findings.passages}

    async def propose(self, state: Standardising) -> Next:
        assert self.models
        material = self._material(state, await self.glossary.lexicon())
        prompt = [SystemMessage(PROPOSE), HumanMessage(json.dumps(material, ensure_ascii=False))]
        try:
            proposal = await self.models.fast.decide(TermProposal, prompt)
        except ModelFailure:
            return go("person")
        return go("validate" if proposal.term else "person", proposal=proposal)

    async def validate(self, state: Standardising) -> Next:
        proposal = state.proposal
        assert proposal
        term = tidy(proposal.term or "")
        lexicon = await self.glossary.lexicon()
        known = lexicon.exact(term)
        if errors := self._errors(term, proposal, lexicon):
            rejected = [*state.rejected, (shorten(term, _PREVIEW_LENGTH), errors)]
            may_retry = len(rejected) < limits.TRIES_PER_TURN
            return go("propose" if may_retry else "person", rejected=rejected)
        choice = Candidate(
            term=term,
            meaning=known.entry.meaning if known else tidy(proposal.meaning),
            confidence=proposal.confidence,
            is_new=not known,
        )
        # Only a person adds a term to the glossary.
        if known and choice.confidence >= CONFIDENT:
            return go(END, result=_settled(state, choice, "model"))
        others = [candidate for candidate in state.candidates if candidate.term != term]
        return go("person", candidates=[choice, *others])

    async def person(self, state: Standardising) -> Standardised:
        await pending_store.add(self.glossary.db, state.word, state.candidates)
        return Standardised(
            Result(
                word=state.word,
                term=None,
                meaning="",
                stage="person",
                confidence=0,
                candidates=state.candidates,
            )
        )

    def _material(self, state: Standardising, lexicon: Lexicon) -> dict[str, object]:
        entries = lexicon.entries
        if len(entries) > WHOLE_GLOSSARY:
            mentions = lexicon.mentions("\n\n".join(passage.text for passage in state.passages))
            terms = {c.term for c in state.candidates} | {m.form.entry.term for m in mentions}
            entries = [entry for entry in entries if entry.term in terms]
        rules = self.glossary.rules
        return {
            "word": state.word,
            "entries": [
                {
                    "term": e.term,
                    "aliases": e.aliases,
                    "meaning": shorten(e.meaning, _PREVIEW_LENGTH),
                }
                for e in entries
            ],
            "passages": [passage.text for passage in state.passages],
            "naming_rules": {
                "max_length": rules.length,
                "pattern": rules.pattern and rules.pattern.pattern,
            },
            "rejected": [{"term": term, "errors": errors} for term, errors in state.rejected],
        }

    def _errors(self, term: str, proposal: TermProposal, lexicon: Lexicon) -> list[str]:
        errors = self.glossary.rules.problems(term)
        known = lexicon.exact(term)
        if known and known.entry.term != term:
            errors.append(f"the standard term for that is “{known.entry.term}”")
        if not known and not proposal.is_new:
            errors.append("the glossary has no such term")
        if not known and proposal.is_new and not 0 < len(tidy(proposal.meaning)) <= MEANING_LENGTH:
            errors.append("a new term needs a meaning, in one sentence")
        if not 0 <= proposal.confidence <= 1:
            errors.append("the confidence must be from 0 to 1")
        return errors


def _settled(state: Standardising, choice: Candidate, stage: Stage) -> Result:
    fields = choice.model_dump(exclude={"is_new"})
    return Result(word=state.word, stage=stage, **fields)


def build_cascade(glossary: Glossary, searcher: Searcher, models: Models | None) -> Cascade:
    """Without a model, the third stage is skipped."""
    steps = Steps(glossary, searcher, models)
    graph = StateGraph(Standardising, input_schema=Word, output_schema=Standardised)
    graph.add_node(steps.rules, destinations=("similarity", "person", END))
    graph.add_node(steps.similarity, destinations=("retrieve", "person", END))
    graph.add_node(steps.retrieve)
    graph.add_node(steps.propose, destinations=("validate", "person"))
    graph.add_node(steps.validate, destinations=("propose", "person", END))
    graph.add_node(steps.person)
    graph.add_edge(START, "rules")
    graph.add_edge("retrieve", "propose")
    graph.add_edge("person", END)
    return graph.compile(name="glossary")


async def standardise(cascade: Cascade, word: str) -> Result:
    result: Result = (await cascade.ainvoke(Word(checked_word(word))))["result"]
    return result
