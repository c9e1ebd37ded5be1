"""How a research turn ends: answered, answered in part, asked back, or not known."""

from graphs.approval import refusal, response_evidence
from graphs.citations import without_citations
from graphs.research.state import Research
from graphs.steps.ask import Ask
from graphs.steps.markdown import literal
from graphs.steps.phrases import Phrase
from graphs.turn import Reply
from infra import limits
from infra.approvals.results import SEARCH


def answered(state: Research, ask: Ask) -> Reply:
    attempt = state.attempt
    assert attempt
    if attempt.is_general:
        label = ask.say(Phrase.GENERAL_KNOWLEDGE)
        return ask.reply("chat", without_citations(attempt.general_answer), label)
    if attempt.coverage == "enough":
        return ask.reply("answer", attempt.answer, evidence=state.evidence)
    if question := asks_back(state, ask):
        return ask.reply("question", attempt.answer, question, evidence=state.evidence)
    return ask.reply(
        "answer",
        attempt.answer,
        _missing(state, ask) or ask.say(Phrase.MISSING, missing=literal(ask.question)),
        _why_not_searched(state, ask),
        evidence=state.evidence,
        tried=_tried(state, ask),
        offers_expert=ask.context.has_experts,
    )


def asks_back(state: Research, ask: Ask) -> str:
    """The question for the asker, where they can supply what is missing. Never two in a row."""
    if not state.attempt or state.cards or ask.memory.asked_back:
        return ""
    return without_citations(state.attempt.ask_back).strip()


def unanswered(state: Research, ask: Ask) -> Reply:
    # Someone took the trouble to answer, so their words are shown even if no draft could use them.
    if state.cards and (outcome := state.cards[-1].outcome).decision == "respond":
        said = response_evidence(outcome)
        return ask.reply("answer", ask.quote(said, 1), evidence=[said])
    # An asker who withdraws a request has lost interest, and experts are left in peace.
    if state.cards and state.cards[-1].outcome.decision == "withdrawn":
        return ask.reply("unknown", ask.say(Phrase.WITHDRAWN))
    out_of_tries = state.failed_checks >= limits.TRIES_PER_TURN
    if not out_of_tries and (question := asks_back(state, ask)):
        return ask.reply("question", question)
    return ask.reply(
        "handoff" if ask.context.has_experts else "unknown",
        ask.say(Phrase.UNVERIFIED if out_of_tries else Phrase.UNKNOWN),
        "" if out_of_tries else _missing(state, ask),
        "" if ask.turn.scope.members else ask.say(Phrase.DOCUMENTS_CLOSED),
        _why_not_searched(state, ask),
        tried=_tried(state, ask),
    )


def _missing(state: Research, ask: Ask) -> str:
    """The model's own account of it."""
    missing = without_citations(state.attempt.missing).strip() if state.attempt else ""
    return missing and ask.say(Phrase.MISSING, missing=literal(missing))


def _why_not_searched(state: Research, ask: Ask) -> str:
    if state.cards:
        return refusal(state.cards[-1].outcome, ask)
    spec = ask.tools.get(SEARCH)
    if spec and len(state.query) > spec.max_length:
        return ask.say(Phrase.QUERY_TOO_LONG, limit=spec.max_length)
    return ""


def _tried(state: Research, ask: Ask) -> list[str]:
    tried = []
    if ask.turn.scope.members:
        tried.append(ask.say(Phrase.TRIED_DOCUMENTS))
        if state.looked_again:
            tried.append(ask.say(Phrase.TRIED_REWORDING))
    if not state.cards and SEARCH not in ask.tools:
        tried.append(ask.say(Phrase.SEARCH_OFF))
    # A query may hold what has since been lost.
    for card in [] if state.started_over else state.cards:
        if card.outcome.run == "finished":
            tried.append(ask.say(Phrase.TRIED_WEB, query=card.outcome.action.text))
        elif sentence := refusal(card.outcome, ask, markdown=False):
            tried.append(sentence)
    if state.failed_checks >= limits.TRIES_PER_TURN:
        tried.append(ask.say(Phrase.TRIED_WRITING, count=state.failed_checks))
    return tried
