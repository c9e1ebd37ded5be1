"""How a turn with a model ends: answered, asked back, or handed to a person."""

from collections.abc import Sequence

from graphs.agent.check import Check
from graphs.agent.functions import AskAPerson
from graphs.agent.state import AgentState
from graphs.evidence.library import RETRIEVAL_LENGTH, Library, passages_in
from graphs.state.evidence import Evidence
from graphs.state.turn import Reply, ReplyKind
from graphs.steps import outcomes, programs, replies
from graphs.steps.step import Step
from graphs.steps.wiring import Next, end
from graphs.text.citations import cited_in, disarmed, without_citations
from graphs.text.links import addresses_in, without_invented
from graphs.text.markdown import literal
from graphs.text.phrases import Phrase
from infra import limits
from infra.approvals.results import CODE
from infra.approvals.types import Outcome
from infra.text import shorten


def leaving(reply: Reply, state: AgentState, cited: Sequence[Evidence] = ()) -> Next:
    """End the turn. Its results stay in the thread."""
    found = state.sources(state.results)
    # The memory keeps the last, and a search gives its best page first.
    pages = [item for item in reversed(found) if item.kind == "web"]
    results = [*pages, *(item for item in found if item.kind != "web")]
    left = {"results": results, "result_files": state.result_files, "cited": passages_in(cited)}
    return end(reply, artifacts=programs.last_program(state).model_copy(update=left))


def without_invented_links(text: str, state: AgentState, step: Step) -> str:
    known = addresses_in(step.turn.text, *(item.text for item in state.evidence))
    return without_invented(text, known, step.say(Phrase.NO_LINK))


async def answered(
    text: str, check: Check, library: Library, state: AgentState, step: Step
) -> Next:
    is_cited = bool(cited_in(text))
    kind: ReplyKind = "answer" if is_cited else "chat"
    if check.answers == "asks back":
        kind = "question"
    elif check.answers == "nothing" or (check.answers == "part" and step.context.is_uncalled):
        kind = "unknown"
    elif check.rests_on == "new code" or state.of_tool(CODE):
        kind = "code"
    notes = [
        step.say(Phrase.GENERAL_KNOWLEDGE)
        * (check.rests_on == "general knowledge" and not is_cited),
        step.say(Phrase.NEW_CODE) * (check.rests_on == "new code"),
        *(step.say(Phrase.PART_READ, title=literal(title)) for title in _unread(state)),
        *outcomes.refusals(state, step),
        *outcomes.tally(state, step),
    ]
    is_open = check.answers in ("part", "nothing")
    pair = [await library.pinpoint(each, text) for each in state.sources(check.disagreeing[:2])]
    reply = replies.compose(
        step,
        kind,
        text,
        *notes,
        evidence=state.evidence,
        files=outcomes.files_returned(state),
        tried=[step.say(Phrase.TRIED_DOCUMENTS), *_tried(state, step)] if is_open else [],
        offers_expert=is_open and step.context.has_experts,
        offers_note=state.note,
        conflict=[*filter(None, pair)],
    )
    return leaving(reply, state, state.sources(cited_in(text)))


def cut_short(outcome: Outcome, state: AgentState, step: Step) -> Next | None:
    """The ending, if a tool broke or the asker has lost interest."""
    if sentence := outcomes.why_no_result(outcome, step):
        ran, files = outcomes.what_ran(state, step), outcomes.files_returned(state)
        return end(replies.compose(step, "failure", sentence, *ran, files=files))
    if outcome.is_withdrawn:
        return gave_up(state, step)
    return None


def asked_back(question: str, state: AgentState, step: Step) -> Next:
    text = disarmed(without_invented_links(without_citations(question), state, step))
    ran, files = outcomes.what_ran(state, step), outcomes.files_returned(state)
    return leaving(replies.compose(step, "question", *ran, text, files=files), state)


async def disputed(number: int, library: Library, state: AgentState, step: Step) -> Next | None:
    """The member's own words are the claim. None if that source has no passage."""
    said = " ".join([step.turn.text, *(each.reply for each in step.memory.exchanges[-1:])])
    for source in state.sources([number]):
        if passage := await library.pinpoint(source, said):
            text = step.say(Phrase.DISPUTE_TAKEN, title=literal(source.title))
            return end(replies.compose(step.asking(""), "dispute", text, disputed=passage))
    return None


def silent(step: Step) -> Next:
    return end(replies.compose(step.asking(""), "noted"))


def handed_over(call: AskAPerson, state: AgentState, step: Step) -> Next:
    step = standing_alone(call.question, step)
    if call.why != "not found":
        return for_a_person(state, step, is_sensitive=call.why == "sensitive")
    missing = without_invented_links(without_citations(call.missing), state, step).strip()
    lacking = missing and step.say(Phrase.MISSING, missing=literal(missing))
    return gave_up(state, step, step.say(Phrase.UNKNOWN), lacking)


def for_a_person(state: AgentState, step: Step, *, is_sensitive: bool) -> Next:
    reply = replies.for_a_person(
        step,
        *outcomes.what_ran(state, step),
        tried=[step.say(Phrase.SENSITIVE_ON_READING)] * is_sensitive,
        files=outcomes.files_returned(state),
    )
    return leaving(reply, state)


def gave_up(state: AgentState, step: Step, *why: str) -> Next:
    return leaving(outcomes.unanswered(state, step, *why, tried=_tried(state, step)), state)


def standing_alone(question: str, step: Step) -> Step:
    return step.asking(shorten(question.strip(), RETRIEVAL_LENGTH) or step.question)


def _unread(state: AgentState) -> list[str]:
    """The titles of what was read only in part, and by no program in whole."""
    given = {file.name for each in state.of_tool(CODE) if each.result for file in each.action.files}
    read = {item.title for item in state.evidence if item.file in given}
    return [title for title in dict.fromkeys(state.cut) if title not in read]


def _tried(state: AgentState, step: Step) -> list[str]:
    tried = [step.say(Phrase.TRIED_REWORDING)] * state.looked_again
    tried += outcomes.searches_tried(state, step, with_queries=not state.started_over)
    if state.failed_checks >= limits.TRIES_PER_TURN:
        tried.append(step.say(Phrase.TRIED_WRITING, count=state.failed_checks))
    return tried
