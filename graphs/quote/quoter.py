"""Finding the closest passages, and the reply that says what they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from graphs.evidence.library import Library, passages_in
from graphs.quote import thread
from graphs.quote.choosing import worth_quoting
from graphs.quote.excerpts import excerpt, weighed
from graphs.quote.followup import PASSAGES, Interpreter
from graphs.quote.versions import is_older, versions_of
from graphs.state.evidence import Evidence
from graphs.state.turn import Reply, WayOn
from graphs.steps import replies
from graphs.steps.step import Step
from graphs.text.markdown import literal, paragraphs
from graphs.text.phrases import Phrase
from graphs.word_rules.subject import wants_summary
from infra.approvals.results import SEARCH
from infra.knowledge.indexing.passages import PLACE_SEPARATOR, prose_of
from infra.knowledge.search.scoring.closeness import Closeness
from infra.knowledge.types import Findings, Passage, Scope
from infra.text import shorten
from infra.text.same_question import same_question
from infra.text.terms import keywords, share_found

QUOTES = 2
# For each length setting: how many quotes, and about how many characters of each. Even a short
# reply has two, since the closest passage is often a special case of the next.
_SIZES = {"short": (QUOTES, 250), "normal": (QUOTES, 700), "long": (3, 3_000)}
_STANDINGS = {"older": Phrase.OLDER_VERSION, "other": Phrase.OTHER_VERSION}
_MOST_LACKING = 3
_SHOWN_QUESTION = 300


@dataclass(frozen=True)
class Found:
    quotes: Sequence[Evidence] = ()
    asked: str = ""
    """The one message that they should answer. Empty where they only show how a text begins."""
    question: str = ""
    """That message as it stands alone."""
    topic: str = ""
    settles: bool = False
    """A person gave the quote as the answer to this very question."""
    findings: Findings | None = None


@dataclass(frozen=True)
class Quoter:
    library: Library
    closeness: Closeness

    async def find(self, step: Step, asked: str) -> Found:
        brought, is_summary = thread.brought(step), wants_summary(step.prose)
        if not asked or (brought and is_summary):
            return Found(thread.openings(step)[:QUOTES])
        if not brought and (answer := await self._settled(step, asked)):
            return Found(answer, asked, asked, settles=True)
        held, scope = thread.held(step, asked), step.turn.scope
        # A file stays what its thread is about, for any question that comes near it.
        if files := brought or thread.files(step):
            found = await self.among(step, asked, files)
            if found.findings and found.findings.is_near:
                return found
        if brought:
            # A screenshot may come with a question that only the documents answer.
            theirs = await self.library.search(asked, scope, 1)
            more = [*map(Evidence.from_passage, theirs.passages)] * theirs.answerable
            return Found([*found.quotes, *more], asked, asked)
        reader = Interpreter(self.library, self.closeness, scope, thread.passages(held))
        reading = await reader.read(asked, thread.gone_on_from(step, asked))
        findings = reading.findings
        if is_summary and not findings.answerable and (openings := thread.openings(step)):
            return Found(openings[:QUOTES])
        quotes = _chosen(step, findings.passages, reading.question, held) * findings.is_near
        return Found(quotes, asked, reading.question, reading.topic, findings=findings)

    async def among(self, step: Step, asked: str, parts: list[Evidence]) -> Found:
        """The closest parts of a file or a page that the question is about, however far."""
        no_documents, passages = Scope(members=False), thread.passages(parts)
        findings = await self.library.search(asked, no_documents, PASSAGES, passages)
        count, length = _SIZES[step.context.length]
        chosen = worth_quoting(findings.passages, asked, count)
        if not findings.answerable:
            # The answer is likely to be here, but not which part holds it, so more are shown.
            sizes = accumulate(min(len(each.text), length) for each in findings.passages)
            fitting = sum(size <= count * length for size in sizes)
            chosen = findings.passages[: min(fitting, 2 * count)]
        quotes = [parts[at] for at in sorted(each.position for each in chosen)]
        return Found(quotes or parts[:1], asked, asked, findings=findings)

    async def reply(self, step: Step, found: Found, *, may_search: bool = True) -> Reply:
        quotes = [await self._cut(item, step, found.asked, found.topic) for item in found.quotes]
        lead = [taken_as(step, found.question)]
        if not found.asked or wants_summary(step.prose):
            lead.append(step.say(Phrase.CANNOT_SUMMARISE))
        if found.asked and not found.settles:
            lead.append(step.say(Phrase.CLOSEST if len(quotes) > 1 else Phrase.CLOSEST_ONE))
            lead.append(await self._what_lacks(step, found.asked, quotes))
        parts = [" ".join(filter(None, lead))]
        quotes = _joined(quotes)
        for number, item in enumerate(quotes, 1):
            if phrase := _STANDINGS.get(item.standing):
                parts.append(step.say(phrase))
            parts.append(replies.quote(step, item, number))
        ways = ways_on(step, found.asked * may_search)
        conflict = passages_in(quotes) if any(q.standing in _STANDINGS for q in quotes) else []
        return replies.compose(
            step, "answer", *parts, evidence=quotes, ways_on=ways, conflict=conflict
        )

    async def _settled(self, step: Step, question: str) -> list[Evidence]:
        """The answer that an expert gave to this very question, in the thread or for good."""
        noted = (each for each in reversed(step.memory.exchanges) if each.kind == "noted")
        said = [each.as_evidence() for each in noted if same_question(question, each.question)]
        saved = await self.library.documents.saved_for(question, step.turn.scope)
        newest = [each for each in saved if each.source == saved[0].source]
        return said[:1] or ([Evidence.from_passage(*newest)] if newest else [])

    async def _what_lacks(self, step: Step, asked: str, quotes: Sequence[Evidence]) -> str:
        text = " ".join(f"{each.title} {each.place} {prose_of(each.text)}" for each in quotes)
        words = await self.closeness.weighty_words(asked)
        lacking = [f"“{literal(word)}”" for word in words if share_found(keywords(word), text) < 1]
        return step.say(Phrase.LACKS, words=", ".join(lacking[:_MOST_LACKING])) if lacking else ""

    async def _cut(self, item: Evidence, step: Step, question: str, topic: str = "") -> Evidence:
        """Under its heading, which says what case it speaks of."""
        if item.is_typed:
            return item
        _, length = _SIZES[step.context.length]
        text = excerpt(await weighed(item, question, self.closeness, topic), length)
        heading = literal(item.place.rpartition(PLACE_SEPARATOR)[2])
        return item.model_copy(update={"text": paragraphs(heading and f"**{heading}**", text)})


def taken_as(step: Step, question: str) -> str:
    """A bare mention arrives with the text of the message that it takes up."""
    is_theirs = any(each.text == step.turn.text for each in step.context.thread.messages)
    if not question or (step.prose.startswith(question.removesuffix("…")) and not is_theirs):
        return ""
    return step.say(Phrase.TAKEN_AS, question=literal(shorten(question, _SHOWN_QUESTION)))


def ways_on(step: Step, query: str) -> list[WayOn]:
    spec = step.tools.get(SEARCH)
    is_open: dict[WayOn, bool] = {
        "search": bool(query and spec and not spec.problem_with(query)),
        "expert": step.context.has_experts,
    }
    return [way for way in is_open if is_open[way]]


def _joined(quotes: Sequence[Evidence]) -> list[Evidence]:
    """The quotes from one document or file stand under one label."""
    joined: list[Evidence] = []
    for item in quotes:
        last = joined[-1] if joined else None
        if not last or item.is_typed or _origin(last) != _origin(item):
            joined.append(item)
            continue
        whole = {
            "text": paragraphs(last.text, item.text),
            "place": "; ".join(dict.fromkeys(filter(None, [*last.place.split("; "), item.place]))),
            "passage_ids": last.passage_ids and (*last.passage_ids, *(item.passage_ids or ())),
        }
        joined[-1] = last.model_copy(update=whole)
    return joined


def _origin(item: Evidence) -> tuple[object, ...]:
    return item.kind, item.document_id or (item.title, item.link)


def _chosen(
    step: Step, passages: list[Passage], question: str, held: list[Evidence]
) -> list[Evidence]:
    def evidence(passage: Passage) -> Evidence:
        return held[passage.position] if thread.holds(passage) else Evidence.from_passage(passage)

    count, _ = _SIZES[step.context.length]
    indexed = [each for each in passages if not thread.holds(each)]
    versions = (
        versions_of(passages[0], indexed, question) if passages and passages[0] in indexed else []
    )
    if len(versions) < 2:
        return [*map(evidence, worth_quoting(passages, question, count))]
    current, other, *_ = versions
    standing = {"standing": "older" if is_older(other, current) else "other"}
    return [evidence(current), evidence(other).model_copy(update=standing)]
