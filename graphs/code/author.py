"""Writing and repairing programs, which only a model can do."""

from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from graphs.approval import why_no_card
from graphs.citations import numbered, require_supplied
from graphs.code import prompts
from graphs.code.pasted import syntax_error
from graphs.code.state import Coding, Solution
from graphs.material.pointing import digest
from graphs.steps.ask import Ask
from infra.approvals.results import CODE
from infra.approvals.types import Action
from infra.llm.failures import BadReply
from infra.llm.models import Models


class Failed(BaseModel):
    program: str
    error: str
    edited_by: str = ""


class Author(Protocol):
    async def write(self, ask: Ask, state: Coding, failed: Failed | None) -> Solution: ...


@dataclass(frozen=True)
class ModelAuthor:
    models: Models

    async def write(self, ask: Ask, state: Coding, failed: Failed | None) -> Solution:
        sandbox = ask.tools.get(CODE)

        def vet(solution: Solution) -> None:
            require_supplied(solution.explanation, state.documentation)
            if not solution.code.strip():
                raise BadReply("It held no code.")
            if not solution.is_python:
                return
            if error := syntax_error(solution.program):
                raise BadReply(f"This is not valid Python:\n{solution.program}\n\n{error}\n")
            action = Action(tool=CODE, text=solution.program)
            if sandbox and (problem := why_no_card(action, state.cards, ask)):
                raise BadReply(problem)

        prompt = ask.prompt(
            prompts.WRITE,
            documentation=numbered(state.documentation),
            sandbox=sandbox and sandbox.description,
            files=[{"name": file.name, "starts": file.preview} for file in state.files],
            thread=digest(ask.context.material)["thread"],
            question=ask.question,
            last_program=ask.memory.program,
            failed=failed and failed.model_dump(exclude_defaults=True),
        )
        return await self.models.writer(ask.context.model).decide(Solution, prompt, vet=vet)
