"""A program on its way to a card, and the reply where no model words one."""

from collections.abc import Sequence

from graphs.state.evidence import Evidence
from graphs.state.memory import Artifacts, latest_files
from graphs.state.working import TurnState
from graphs.steps import outcomes, replies
from graphs.steps.edits import edits_of, is_showable
from graphs.steps.step import Step
from graphs.steps.wiring import Next, end
from graphs.text.markdown import fenced
from graphs.text.phrases import Phrase
from graphs.word_rules.pasted import FENCE, program_to_run, syntax_error
from infra import limits
from infra.approvals.results import CODE
from infra.approvals.types import Action
from infra.conversations.files import File
from infra.text import storable


def pasted_program(step: Step) -> str | None:
    """The message's own, else a colleague's above it, else the thread's last."""
    # With a script attached, "run this" does not mean the thread's last program.
    has_script = any(file.name.lower().endswith(".py") for file in step.turn.files)
    above = [each.text for each in step.context.thread.messages if each.is_new]
    theirs = next((program_to_run(text, "") for text in reversed(above) if FENCE in text), None)
    return program_to_run(step.turn.text, "" if has_script else theirs or step.memory.program)


async def action_for(
    program: str, state: TurnState, step: Step, made: Sequence[File] = ()
) -> tuple[Action, Sequence[str]]:
    """The action, and references to what it draws on beyond this turn.

    After a Retry, the program is the one that an approver had made of it.
    """
    edits = [] if state.of_tool(CODE) else await edits_of(CODE, [], step)
    if edits and await is_showable(edits[-1], step):
        return edits[-1].after, edits[-1].documents
    return Action(tool=CODE, text=program, files=_files(program, state, made)), ()


def _files(program: str, state: TurnState, made: Sequence[File]) -> list[File]:
    """A program may list its folder, or be edited, so it gets every attachment. It gets a result
    or a table by naming it. To run the last one again is to run it on the same files."""
    memory, new = state.memory, state.turn.files
    earlier = memory.program_files or [] if state.draws_on_memory else []
    if memory.program_files is not None and state.is_rerun:
        return latest_files([*earlier, *new], limits.FILES_FOR_A_PROGRAM)
    results = memory.result_files if state.draws_on_memory else []
    named = [file for file in (*results, *made) if file.name in program]
    return latest_files([*earlier, *memory.files, *new, *named], limits.FILES_FOR_A_PROGRAM)


def output_evidence(text: str, step: Step) -> Evidence:
    return Evidence(kind="tool", title=step.say(Phrase.PROGRAM_OUTPUT), text=storable(text))


def last_program(state: TurnState) -> Artifacts:
    """The one that ran last, or else the last that was put forward."""
    actions = [each.action for each in state.of_tool(CODE) if each.run == "finished"]
    actions = actions or [each.action for each in state.of_tool(CODE)]
    if not actions:
        return Artifacts(program=state.pasted * (len(state.pasted) <= limits.CODE_LENGTH))
    return Artifacts(program=actions[-1].text, program_files=actions[-1].files)


def report(state: TurnState, step: Step, *notes: str) -> Next:
    """End the turn with the program and its output, or with why it did not run."""
    last = state.decided[-1].outcome if state.decided else None
    broke = outcomes.why_no_result(last, step) if last else ""
    left, files = last_program(state), outcomes.files_returned(state)
    parts = outcomes.what_ran(state, step)
    if not parts and not broke:
        parts = _not_run(left.program or state.pasted, step)
    evidence = []
    if last and last.decision == "respond":
        evidence = [outcomes.response_evidence(last)]
        parts.append(replies.quote(step, evidence[0], 1))
    elif last and last.result:
        results = [output_evidence(last.result.text, step)]
        left = left.model_copy(update={"results": results, "result_files": files})
    reply = replies.compose(
        step.asking("") if state.pasted else step,
        "failure" if broke else "code",
        broke,
        *parts,
        *outcomes.refusals(state, step),
        *notes,
        evidence=evidence,
        files=files,
    )
    return end(reply, artifacts=left)


def _not_run(program: str, step: Step) -> list[str]:
    spec = step.tools.get(CODE)
    if spec and (problem := spec.problem_with(program)):
        return [step.say(Phrase.CANNOT_RUN, problem=step.translated(problem))]
    parts = [step.say(Phrase.NOT_RUN), fenced(program, "python")]
    if error := syntax_error(program):
        parts += [step.say(Phrase.SYNTAX_ERROR), fenced(error)]
    if not spec:
        is_member = step.turn.scope.members
        parts.append(step.say(Phrase.SANDBOX_OFF if is_member else Phrase.NOT_FOR_OUTSIDERS))
    return parts
