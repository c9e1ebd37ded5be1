"""Putting a reply together: its text, the sources that it cites, and the links that it may hold."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from graphs.state.evidence import Evidence, documents_of
from graphs.state.turn import Reply, ReplyKind, Source
from graphs.steps.step import Step
from graphs.text.citations import cited_in, disarmed, renumbered
from graphs.text.links import addresses_in, spelled_out
from graphs.text.markdown import (
    as_typed,
    as_written,
    block_quote,
    keeping_typed,
    literal,
    paragraphs,
    sealed,
)
from graphs.text.phrases import Phrase
from infra.knowledge.indexing.passages import PLACE_SEPARATOR

_MOST_PLACES = 3
_QUOTED = {
    "document": Phrase.QUOTED_DOCUMENT,
    "web": Phrase.QUOTED_PAGE,
    "person": Phrase.QUOTED_PERSON,
    "message": Phrase.QUOTED_MESSAGE,
    "attachment": Phrase.QUOTED_ATTACHMENT,
    "tool": Phrase.QUOTED_TOOL,
}


def compose(
    step: Step, kind: ReplyKind, *parts: str, evidence: Sequence[Evidence] = (), **fields: Any
) -> Reply:
    typed = (item.text for item in evidence if item.is_typed)
    written = keeping_typed(paragraphs(*map(sealed, parts)), *typed)
    cited = [evidence[number - 1] for number in cited_in(written)]
    # Anyone can put an address on a web page, or where a tool will read it. So a page's is never
    # a link, and a tool's is one only where it can be read in full.
    vouched = addresses_in(*(item.text for item in cited if item.kind not in ("web", "tool")))
    returned = [address for item in cited for address in item.links]
    text, sources = with_sources(spelled_out(written, returned), evidence)
    references = (reference for item in cited for reference in item.references)
    return Reply(
        kind=kind,
        text=text,
        sources=sources,
        question=step.question,
        links=[address for address in addresses_in(text) if address in (*vouched, *returned)],
        documents=step.having_seen([*documents_of(evidence), *references]).documents,
        **fields,
    )


def failure(step: Step, problem: Exception, *parts: str, **fields: Any) -> Reply:
    sentence = step.say(Phrase.FAILED, problem=literal(step.translated(problem)))
    return compose(step, "failure", sentence, *parts, **fields)


def for_a_person(step: Step, *parts: str, tried: Sequence[str] = (), **fields: Any) -> Reply:
    if step.context.is_uncalled:
        return compose(step, "noted")
    sentence = step.say(Phrase.FOR_A_PERSON)
    if step.context.has_experts:
        return compose(step, "handoff", sentence, *parts, tried=list(tried), **fields)
    return compose(step, "unknown", f"{sentence} {step.say(Phrase.NO_EXPERTS)}", *parts, **fields)


def quote(step: Step, evidence: Evidence, number: int) -> str:
    name = literal(evidence.name or evidence.title)
    label = step.say(_QUOTED[evidence.kind], name=name, mark=f"[{number}]")
    if evidence.is_saved_answer:
        label = step.say(Phrase.QUOTED_SAVED, question=literal(evidence.place), mark=f"[{number}]")
    if evidence.is_correction:
        label = step.say(Phrase.QUOTED_CORRECTION, name=name, mark=f"[{number}]")
    if evidence.is_typed or evidence.kind == "tool":
        return paragraphs(label, block_quote(as_typed(evidence.text)))
    return paragraphs(label, disarmed(block_quote(as_written(evidence.text))))


def with_sources(text: str, evidence: Sequence[Evidence]) -> tuple[str, list[Source]]:
    """Renumber the citations from 1, and list only what they cite, each document once."""
    cited: dict[tuple[str, ...], list[int]] = {}
    for number in cited_in(text):
        cited.setdefault(_identity(evidence[number - 1]), []).append(number)
    sources = []
    for new, olds in enumerate(cited.values(), 1):
        place = _shortest([evidence[old - 1].place for old in sorted(olds)])
        source = evidence[min(olds) - 1].as_source(new)
        passages = [id for old in olds for id in evidence[old - 1].passage_ids or ()]
        sources.append(source.model_copy(update={"place": place, "passage_ids": passages}))
    new_numbers = {old: new for new, olds in enumerate(cited.values(), 1) for old in olds}
    return renumbered(text, new_numbers), sources


def _shortest(places: Sequence[str]) -> str:
    """Enough to find them by: a few are named, and many stand under the heading that they share."""
    paths = [place.split(PLACE_SEPARATOR) for place in dict.fromkeys(places) if place]
    if 1 < len(paths) <= _MOST_PLACES:
        return "; ".join(dict.fromkeys(path[-1] for path in paths))
    levels = takewhile(lambda level: len({*level}) == 1, zip(*paths, strict=False))
    return PLACE_SEPARATOR.join([level[0] for level in levels][-2:])


def _identity(item: Evidence) -> tuple[str, ...]:
    """The same for all the parts of one document, attachment or page."""
    if item.kind in ("person", "message"):
        return item.kind, item.title, item.place, item.link or "", item.text
    address = (item.link or "").partition("#")[0]
    return item.kind, item.title, item.name, address, item.date, str(item.document_id)
