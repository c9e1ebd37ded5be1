"""HumanEval through the agent, before and after repair: python -m benchmarks.code_repair

It needs a model and a sandbox. The benchmark approves each card, and runs the program with the
problem's tests after it. A repair sees the test that failed, so only the first figure is a pass@1.
"""

import argparse
import asyncio
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver
from tqdm import tqdm

from benchmarks.harness.humaneval import Problem, load_problems
from bot.wiring import Core, open_core
from graphs.conversation import Conversation, Paused, Run
from graphs.state.context import RunContext
from graphs.state.serializer import serializer
from graphs.state.turn import Turn
from infra.approvals.tool import Tool
from infra.approvals.types import Action, Outcome, Result, ToolSpec
from infra.config.environment import load_settings
from infra.config.settings import Settings
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.sandbox.tool import open_code_tool

REQUEST = "Complete this function, and run all of it with the helpers shown.\n\n```python\n{}```"


@dataclass
class Examiner:
    """Stands in for the approver and the executor of one problem."""

    problem: Problem
    sandbox: Tool
    approved: dict[str, Action] = field(default_factory=dict)
    passes: list[bool] = field(default_factory=list)

    @property
    def tools(self) -> Mapping[str, ToolSpec]:
        return {self.sandbox.spec.name: self.sandbox.spec}

    async def carry_out(self, approval_id: str) -> Outcome:
        action = self.approved[approval_id]
        output = await self.sandbox.run(self.problem.with_tests(action.text), {})
        self.passes.append(output.data["ok"])
        result = Result(text=output.text, data=output.data, ok=output.ok)
        return Outcome(decision="approve", action=action, run="finished", result=result)


async def examine(core: Core, problem: Problem, sandbox: Tool) -> list[bool]:
    """Whether each try passed. Empty if the model gave no program that compiles."""
    examiner, id = Examiner(problem, sandbox), problem.task_id
    no_documents = Scope(members=False)
    run = Run(RunContext(Access(core.db, no_documents), executor=examiner))
    conversation = Conversation(core.assistant, InMemorySaver(serde=serializer()), id)
    turn = Turn(id=id, text=REQUEST.format(problem.prompt), author="Benchmark", scope=no_documents)
    position = await conversation.begin(turn, run)
    while isinstance(position, Paused):
        examiner.approved[position.interrupt_id] = position.request.action
        position = await conversation.resume(position, position.interrupt_id, run)
    return examiner.passes


async def measure(settings: Settings, problems: list[Problem]) -> None:
    if not (sandbox := await open_code_tool(settings)):
        sys.exit("No sandbox works here. `vouch doctor` says why.")
    async with open_core(settings) as core:
        tries = [await examine(core, problem, sandbox) for problem in tqdm(problems, disable=None)]
    counts = (
        sum(passes[:1] == [True] for passes in tries),
        sum(any(passes) for passes in tries),
        sum(not passes for passes in tries),
    )
    shares = " | ".join(f"{count}/{len(tries)} ({count / len(tries):.0%})" for count in counts)
    print("| Model | Pass at the first try | Pass after repair | No program |")
    print("|---|---|---|---|")
    print(f"| {settings.model} | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--first", type=int, help="take only this many problems")
    options = parser.parse_args()
    settings = load_settings()
    if not settings.has_model:
        sys.exit("Set OPENAI_API_KEY or OPENAI_BASE_URL, and VOUCH_MODEL.")
    if not (problems := load_problems(options.data)[: options.first]):
        sys.exit("There are no problems to run.")
    asyncio.run(measure(settings, problems))


if __name__ == "__main__":
    main()
