"""The one check of every reply that a model writes."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any, Literal

from pydantic import BaseModel, Field

from graphs.agent import prompts
from graphs.agent.model import prompt
from graphs.agent.results import text_of
from graphs.agent.state import AgentState
from graphs.state.evidence import Evidence, numbered
from graphs.steps.step import Step
from graphs.text.citations import cited_in
from infra.knowledge.indexing.splitting import split_markdown
from infra.knowledge.search.reading import BYTES_PER_TOKEN
from infra.llm.models import Models
from infra.text import shorten
from infra.text.terms import term_counts, terms_of

# For the extracts of uncited sources.
RIVAL_TOKENS = 480
_EXTRACT_LENGTH = 500
_CALL_LENGTH = 2_000


class Check(BaseModel):
    problem: str = Field(description="What is wrong with the reply. Empty if nothing.")
    support: Literal["supported", "unsupported", "unclear"]
    rests_on: Literal["sources", "general knowledge", "new code", "nothing"]
    answers: Literal["all", "part", "nothing", "asks back", "beside the point"] = Field(
        description="How much of what was asked it gives or does."
    )
    sensitive: bool = Field(description="The message concerns one of `sensitive_topics`.")
    question: str = Field(description="The message as it stands alone. Empty for small talk.")
    disagreeing: list[int] = Field(
        default_factory=list, description="Two documents' numbers, if they contradict each other."
    )


async def check_reply(models: Models, state: AgentState, step: Step, reply: str) -> Check:
    cited = cited_in(reply)
    binding = (n for n in state.shown if n in state.results or state.evidence[n - 1].is_correction)
    whole = sorted({*cited, *binding})
    others = [number for number in state.shown if number not in whole]
    documents = {item.document_id for item in state.sources(cited)} - {None}
    rivals = await asyncio.to_thread(
        _rivals, state.evidence, others, f"{step.question} {reply}", state.sources(cited)
    )
    messages = prompt(
        prompts.CHECK,
        step,
        pictures=True,
        uncalled=prompts.UNCALLED_CHECK * step.context.is_uncalled,
        sensitive_topics=step.context.sensitive_topics,
        sources=[*numbered(state.evidence, whole), *rivals],
        uncited_sections=[e.place for e in state.sources(others) if e.document_id in documents],
        calls=[
            {
                "tool": each.outcome.action.tool,
                "with": shorten(text_of(each.outcome, state), _CALL_LENGTH),
                "decision": each.outcome.decision,
                "run": each.outcome.run,
                "went_wrong": each.outcome.went_wrong,
            }
            for each in state.decided
        ]
        + [{"offered_a_button_to_save": state.note}] * bool(state.note),
        reply=reply,
    )
    return await models.fast.decide(Check, messages)


def _rivals(
    evidence: Sequence[Evidence], numbers: Sequence[int], claims: str, cited: Sequence[Evidence]
) -> list[dict[str, Any]]:
    """What might contradict a reply: the uncited pieces that are most like it or its sources.

    Another version of a rule resembles the cited one, whatever language the reply is in.
    """
    pieces = [
        (number, text)
        for number in numbers
        for text in split_markdown(evidence[number - 1].text, _EXTRACT_LENGTH)
    ]
    held = [_terms(evidence[number - 1], text) for number, text in pieces]
    spread = Counter(chain.from_iterable(held))
    weights = {term: math.log(1 + len(held) / count) for term, count in spread.items()}

    def weight(terms: set[str]) -> float:
        return sum(weights.get(term, 0) for term in terms)

    said = {*terms_of(claims)}
    relied_on = [_terms(item, item.text) for item in cited]

    all_said = weight(said) or 1

    def likeness(terms: set[str]) -> float:
        to_source = max((weight(terms & each) for each in relied_on), default=0)
        return weight(terms & said) / all_said + to_source / (weight(terms) or 1)

    scores = [*map(likeness, held)]
    room, chosen = RIVAL_TOKENS * BYTES_PER_TOKEN, set()
    for index in sorted(range(len(pieces)), key=lambda index: -scores[index]):
        number, text = pieces[index]
        item = evidence[number - 1]
        size = len(f"{item.title}{item.name}{item.place}{text}".encode())
        if scores[index] and size <= room:
            room -= size
            chosen.add(index)
    extracts: dict[int, list[str]] = {}
    for index in sorted(chosen):
        extracts.setdefault(pieces[index][0], []).append(pieces[index][1])
    return [
        source | {"text": "\n…\n".join(extracts[source["number"]])}
        for source in numbered(evidence, extracts)
    ]


def _terms(item: Evidence, text: str) -> set[str]:
    return {*term_counts(f"{item.title} {item.place} {text}")}
