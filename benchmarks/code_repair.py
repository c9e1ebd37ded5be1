"""HumanEval through the code graph, before and after repair: python -m benchmarks.code_repair

It needs a model and a sandbox. The benchmark approves each card, and runs the program with the
problem's tests after it. A repair sees the test that failed, so only the first figure is a pass@1.
"""

import argparse
import asyncio
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from tqdm import tqdm

from benchmarks.humaneval import Problem, load_problems
from graphs.code.author import ModelAuthor
from graphs.code.graph import build_code
from graphs.serde import serializer
from graphs.turn import RunContext, Turn
from graphs.work import Graph
from infra.approvals.tool import Tool
from infra.approvals.types import Action, Outcome, Request, Result, ToolSpec
from infra.config.environment import load_settings
from infra.config.settings import Settings
from infra.knowledge.types import Findings, Scope
from infra.llm.models import Models, open_models
from infra.sandbox.tool import open_code_tool

REQUEST = "Complete this function. Give all of it, with the helpers shown.\n\n```python\n{}```"


class NoDocuments:
    async def search(self, query: str, scope: Scope, limit: int = 4) -> Findings:
        return Findings(passages=[], answerable=False)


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
        result = Result(text=output.text, data=output.data)
        return Outcome(decision="approve", action=action, run="finished", result=result)


async def examine(graph: Graph, problem: Problem, sandbox: Tool) -> list[bool]:
    """Whether each try passed. Empty if the model gave no program that compiles."""
    examiner = Examiner(problem, sandbox)
    context = RunContext(executor=examiner)
    config: RunnableConfig = {"configurable": {"thread_id": problem.task_id}}
    turn = Turn(id=problem.task_id, text=REQUEST.format(problem.prompt), author="Benchmark")
    state = await graph.ainvoke({"turn": turn}, config, context=context)
    while "__interrupt__" in state:
        (card,) = state["__interrupt__"]
        examiner.approved[card.id] = Request.model_validate(card.value["request"]).action
        state = await graph.ainvoke(Command(resume={card.id: card.id}), config, context=context)
    return examiner.passes


async def measure(models: Models, settings: Settings, problems: list[Problem]) -> None:
    if not (sandbox := await open_code_tool(settings)):
        sys.exit("No sandbox works here. `vouch doctor` says why.")
    graph = build_code(ModelAuthor(models), NoDocuments()).copy(
        {"checkpointer": InMemorySaver(serde=serializer())}
    )
    tries = [await examine(graph, problem, sandbox) for problem in tqdm(problems, disable=None)]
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
    if not (models := open_models(settings)):
        sys.exit("Set OPENAI_API_KEY or OPENAI_BASE_URL, and VOUCH_MODEL.")
    if not (problems := load_problems(options.data)[: options.first]):
        sys.exit("There are no problems to run.")
    asyncio.run(measure(models, settings, problems))


if __name__ == "__main__":
    main()
