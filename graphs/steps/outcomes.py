"""Telling what came of a turn's requests. It comes from the executor, and never from a model."""

from graphs.state.evidence import Evidence
from graphs.state.turn import Reply
from graphs.state.working import TurnState
from graphs.steps import replies
from graphs.steps.step import Step
from graphs.text.markdown import fenced, literal
from graphs.text.phrases import Phrase
from infra.approvals.results import CODE, ONLY_READ, SEARCH, RunResult
from infra.approvals.types import Outcome
from infra.conversations.files import File
from infra.text import shorten, storable

SHOWN_LENGTH = 8_000
_CALL_LENGTH = 120


def refusal(outcome: Outcome, step: Step, *, markdown: bool = True) -> str:
    """A sentence on why nothing ran, or nothing if it was approved or answered."""
    escape = literal if markdown else str
    if outcome.struck or outcome.run == "skipped":
        return ""
    match outcome.decision:
        case "reject":
            is_untold = outcome.note.strip() and not outcome.note_shown
            phrase = Phrase.REJECTED_BECAUSE if is_untold else Phrase.REJECTED
            return step.say(phrase, name=escape(outcome.decided_by), reason=escape(outcome.note))
        case "expired":
            return step.say(Phrase.EXPIRED)
        case "withdrawn":
            return step.say(Phrase.WITHDRAWN)
    return ""


def refusals(state: TurnState, step: Step) -> list[str]:
    return list(dict.fromkeys(refusal(each.outcome, step) for each in state.decided))


def why_no_result(outcome: Outcome, step: Step) -> str:
    """A sentence on why an approved action has no result, or nothing if it has one."""
    if outcome.decision not in ("approve", "edit") or outcome.run in ("finished", "skipped"):
        return ""
    if outcome.run == "interrupted" and outcome.action.tool == CODE:
        return step.say(Phrase.INTERRUPTED)
    if outcome.run == "interrupted":
        cause = literal(step.translated(outcome.note)) or step.say(Phrase.RESTARTED)
        return step.say(Phrase.OUTCOME_UNKNOWN, tool=literal(outcome.action.tool), cause=cause)
    return step.say(Phrase.TOOL_FAILED, problem=literal(step.translated(outcome.note)))


def response_evidence(outcome: Outcome) -> Evidence:
    """The text that a person gave in place of a result."""
    return Evidence(kind="person", title=outcome.decided_by, text=outcome.note)


def run_of(outcome: Outcome) -> RunResult | None:
    is_run = outcome.action.tool == CODE and outcome.run == "finished"
    return RunResult.model_validate(outcome.result.data) if is_run and outcome.result else None


def what_ran(state: TurnState, step: Step) -> list[str]:
    """A search changes nothing, but any other tool may have, and no ending may hide that."""
    parts = tally(state, step)
    for outcome in _standing(state):
        action, spec = outcome.action, step.tools.get(outcome.action.tool)
        if run := run_of(outcome):
            parts += _program_and_output(outcome, run, step)
        elif outcome.result and action.tool not in ONLY_READ and not (spec and spec.signs_in):
            call = (
                f"{spec.name}\n{spec.summary(action.text)}" if spec and spec.typed else action.text
            )
            result = clipped(outcome.result.text, step)
            parts += [step.say(Phrase.ALREADY_RAN), fenced(call), fenced(result)]
    return parts


def tally(state: TurnState, step: Step) -> list[str]:
    """Where several calls were asked for and not all succeeded: what became of each."""
    calls = [
        (outcome, spec)
        for outcome in (each.outcome for each in state.decided)
        if outcome.action.tool not in (*ONLY_READ, CODE)
        and not ((spec := step.tools.get(outcome.action.tool)) and spec.signs_in)
    ]
    if len(calls) < 2 or all(each.result and each.result.ok for each, _ in calls):
        return []
    lines, ran = [], [outcome.action for outcome, _ in calls if outcome.result]
    for outcome, spec in calls:
        if (action := outcome.action) in ran and outcome.run == "skipped":
            continue
        arguments = spec.summary(action.text).replace("\n", ", ") if spec else action.text
        call = shorten(" ".join(f"{action.tool} {arguments}".split()), _CALL_LENGTH)
        lines.append(f"- {step.say(_fate(outcome), call=literal(call))}")
    return ["\n".join(lines)]


def _fate(outcome: Outcome) -> Phrase:
    if outcome.run == "interrupted":
        return Phrase.CALL_UNKNOWN
    if outcome.went_wrong:
        return Phrase.CALL_FAILED
    if outcome.struck:
        return Phrase.CALL_STRUCK
    return Phrase.CALL_RAN if outcome.result else Phrase.CALL_NOT_RUN


def files_returned(state: TurnState) -> list[File]:
    results = (outcome.result for outcome in _standing(state))
    return [*{file.id: file for result in results if result for file in result.files}.values()]


def error_of(run: RunResult, step: Step) -> str:
    """A failed run in plain text, for the card of its repair."""
    return "\n".join(filter(None, [_verdict(run, step), clipped(run.error, step)]))


def clipped(text: str, step: Step, length: int = SHOWN_LENGTH) -> str:
    """Results and tracebacks are at the end, so it is the middle that goes."""
    text = storable(text)
    if len(text) <= length:
        return text
    gap = step.say(Phrase.OUTPUT_CUT, count=len(text) - length)
    return f"{text[: length // 2]}\n… {gap} …\n{text[-(length // 2) :]}"


def searches_tried(state: TurnState, step: Step, *, with_queries: bool) -> list[str]:
    """For an expert: what became of the web, a short sentence each."""
    if not (searches := state.of_tool(SEARCH)):
        return [] if SEARCH in step.tools else [step.say(Phrase.SEARCH_OFF)]
    tried = (
        step.say(Phrase.TRIED_WEB, query=each.action.text) * with_queries
        if each.run == "finished"
        else refusal(each, step, markdown=False)
        for each in searches
    )
    return [*filter(None, tried)]


def unanswered(state: TurnState, step: Step, *why: str, tried: list[str]) -> Reply:
    """The turn found no answer. It goes to the experts, if there are any."""
    ran, files = what_ran(state, step), files_returned(state)
    last = state.decided[-1].outcome if state.decided else None
    # Someone took the trouble to answer, so their words are shown even if no draft could use them.
    if last and last.decision == "respond":
        said = response_evidence(last)
        quoted = replies.quote(step, said, 1)
        return replies.compose(step, "answer", quoted, *ran, evidence=[said], files=files)
    # An asker who withdraws a request has lost interest, and experts are left in peace.
    if any(each.outcome.is_withdrawn for each in state.decided):
        return replies.compose(step, "unknown", step.say(Phrase.WITHDRAWN), *ran, files=files)
    return replies.compose(
        step,
        "handoff" if step.context.has_experts else "unknown",
        *why,
        "" if step.turn.scope.members else step.say(Phrase.DOCUMENTS_CLOSED),
        *refusals(state, step),
        *ran,
        files=files,
        tried=[step.say(Phrase.TRIED_DOCUMENTS)] * step.turn.scope.members + tried,
    )


def _standing(state: TurnState) -> list[Outcome]:
    """What ran, less the failed programs that a later one replaced."""
    finished = [each.outcome for each in state.decided if each.outcome.run == "finished"]
    runs = [(outcome, run) for outcome in finished if (run := run_of(outcome))]
    replaced = [outcome for outcome, run in runs[:-1] if not run.ok]
    return [outcome for outcome in finished if outcome not in replaced]


def _program_and_output(outcome: Outcome, run: RunResult, step: Step) -> list[str]:
    edited = outcome.decision == "edit"
    parts = [
        step.say(Phrase.RAN_EDITED if edited else Phrase.RAN, name=literal(outcome.decided_by)),
        fenced(outcome.action.text, "python"),
    ]
    if run.output.strip():
        parts += [step.say(Phrase.OUTPUT), fenced(clipped(run.output, step))]
    elif run.ok:
        parts.append(step.say(Phrase.NO_OUTPUT))
    if not run.ok:
        parts.append(literal(_verdict(run, step)))
    if run.error.strip():
        parts.append(fenced(clipped(run.error, step)))
    if run.skipped_files:
        parts.append(step.say(Phrase.FILES_SKIPPED, files=literal("; ".join(run.skipped_files))))
    return parts


def _verdict(run: RunResult, step: Step) -> str:
    if run.limit:
        return step.say(Phrase.HIT_LIMIT, limit=step.translated(run.limit_note or run.limit))
    return step.say(Phrase.IMPORT_FAILED if run.stage == "imports" else Phrase.RUN_FAILED)
