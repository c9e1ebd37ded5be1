"""OpenAI's HumanEval (MIT licence): 164 functions to write, each with its tests."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    task_id: str
    prompt: str
    """Imports, helpers, and the function's signature and docstring."""
    entry_point: str
    canonical_solution: str
    """The function's body."""
    test: str

    @property
    def reference(self) -> str:
        return self.prompt + self.canonical_solution

    @property
    def broken(self) -> str:
        """A solution that runs, and returns nothing."""
        return self.prompt + "    return None\n"

    def with_tests(self, solution: str) -> str:
        """A program that fails unless the solution passes the tests."""
        return f"{solution}\n\n{self.test}\n\ncheck({self.entry_point})\n"


def load_problems(data: Path) -> list[Problem]:
    with gzip.open(data / "humaneval" / "HumanEval.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [Problem(**json.loads(line)) for line in lines]
