"""The reply to a code turn. What ran and what it printed come from the executor, not the model."""

from graphs.approval import refusal, response_evidence, why_no_result
from graphs.code.pasted import syntax_error
from graphs.code.state import Coding
from graphs.steps.ask import Ask
from graphs.steps.markdown import fenced, literal
from graphs.steps.phrases import Phrase
from graphs.turn import Reply, ReplyKind
from infra import limits
from infra.approvals.results import CODE, RunResult
from infra.approvals.types import Outcome
from infra.text import storable

SHOWN_LENGTH = 8_000


def report(state: Coding, ask: Ask, *notes: str) -> Reply:
    last = state.cards[-1].outcome if state.cards else None
    broke = why_no_result(last, ask) if last else ""
    if state.runs:
        card, run = state.runs[-1]
        parts = [_explanation(state, card.request.action.text), *_ran(card.outcome, run, ask)]
        if last and (refusal(last, ask) or last.decision == "respond"):
            parts.append(ask.say(Phrase.REPAIR_NOT_RUN))
        elif not run.ok and len(state.runs) >= limits.TRIES_PER_TURN:
            parts.append(ask.say(Phrase.OUT_OF_TRIES, count=len(state.runs)))
        files = card.outcome.result.files if card.outcome.result else []
    else:
        parts = [] if broke else [_explanation(state, state.program), *_not_run(state, ask)]
        files = []
    evidence = state.documentation
    if last and last.decision == "respond":
        evidence = [*evidence, response_evidence(last)]
        parts.append(ask.quote(evidence[-1], len(evidence)))
    elif last:
        parts.append(refusal(last, ask))
    kind: ReplyKind = "failure" if broke else "code"
    return ask.reply(kind, broke, *parts, *notes, evidence=evidence, files=files)


def error_of(run: RunResult, ask: Ask) -> str:
    """A failed run in plain text, for the next card and for the model."""
    return "\n".join(filter(None, [_verdict(run, ask), _clipped(run.error, ask)]))


def _explanation(state: Coding, program: str) -> str:
    return next((each.explanation for each in state.solutions if each.program == program), "")


def _ran(outcome: Outcome, run: RunResult, ask: Ask) -> list[str]:
    edited = outcome.decision == "edit"
    parts = [
        ask.say(Phrase.RAN_EDITED if edited else Phrase.RAN, name=literal(outcome.decided_by)),
        fenced(outcome.action.text, "python"),
    ]
    if run.output.strip():
        parts += [ask.say(Phrase.OUTPUT), fenced(_clipped(run.output, ask))]
    elif run.ok:
        parts.append(ask.say(Phrase.NO_OUTPUT))
    if not run.ok:
        parts.append(literal(_verdict(run, ask)))
    if run.error.strip():
        parts.append(fenced(_clipped(run.error, ask)))
    if run.skipped_files:
        parts.append(ask.say(Phrase.FILES_SKIPPED, files=literal("; ".join(run.skipped_files))))
    return parts


def _not_run(state: Coding, ask: Ask) -> list[str]:
    if not state.is_python:
        language = "".join(filter(str.isalnum, state.solutions[-1].language.lower()))
        code = fenced(state.program, language)
        return [ask.say(Phrase.NOT_RUN), code, ask.say(Phrase.ONLY_PYTHON)]
    spec = ask.tools.get(CODE)
    if spec and (problem := spec.problem_with(state.program)):
        return [ask.say(Phrase.CANNOT_RUN, problem=ask.translated(problem))]
    parts = [ask.say(Phrase.NOT_RUN), fenced(state.program, "python")]
    if error := syntax_error(state.program):
        parts += [ask.say(Phrase.SYNTAX_ERROR), fenced(error)]
    if not spec:
        parts.append(
            ask.say(Phrase.SANDBOX_OFF if ask.turn.scope.members else Phrase.NOT_FOR_OUTSIDERS)
        )
    return parts


def _verdict(run: RunResult, ask: Ask) -> str:
    if run.limit:
        return ask.say(Phrase.HIT_LIMIT, limit=ask.translated(run.limit_note or run.limit))
    return ask.say(Phrase.IMPORT_FAILED if run.stage == "imports" else Phrase.RUN_FAILED)


def _clipped(text: str, ask: Ask) -> str:
    """Results and tracebacks are at the end, so it is the middle that goes."""
    text = storable(text)
    if len(text) <= SHOWN_LENGTH:
        return text
    half = SHOWN_LENGTH // 2
    gap = ask.say(Phrase.OUTPUT_CUT, count=len(text) - SHOWN_LENGTH)
    return f"{text[:half]}\n… {gap} …\n{text[-half:]}"
