"""Does the configured server take Vouch's schemas and stream? python -m benchmarks.model_protocol

This tests the protocol, not the quality of answers: any reply of the right shape passes.
"""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain_core.callbacks import get_usage_metadata_callback
from psycopg_pool import AsyncConnectionPool

from graphs.agent.check import check_reply
from graphs.agent.model import next_reply, vet_pages
from graphs.agent.state import AgentState
from graphs.evaluation import judge
from graphs.state.context import RunContext
from graphs.state.evidence import Evidence
from graphs.state.memory import Memory
from graphs.state.turn import Reply, Turn
from graphs.steps.step import Step
from infra.approvals.results import Page
from infra.config.environment import load_settings
from infra.knowledge.search.access import Access
from infra.knowledge.types import Scope
from infra.llm.failures import ModelFailure
from infra.llm.models import Models, open_models
from infra.postgres.database import Database

QUESTION = "What is the column limit for Java code?"
PASSAGE = "Java code has a column limit of 100 characters."
ANSWER = "The limit is 100 characters [1]."
SOURCE = Evidence(kind="document", title="Java style", text=PASSAGE)
PAGE = Page(title="Java style", url="https://style.example/java", text=PASSAGE)

Probe = Callable[[], Awaitable[object]]


def probes(models: Models, on_event: Callable[[Any], None]) -> dict[str, Probe]:
    """Each kind of call that Vouch makes, made by the code that makes it in a turn."""
    turn = Turn(id="1", text=QUESTION, author="Mina", scope=Scope(members=True))
    # None of these calls reads the database.
    access = Access(Database("", AsyncConnectionPool(open=False)), turn.scope)
    step = Step(turn, Memory(), QUESTION, RunContext(access), on_event)
    state = AgentState(turn=turn, evidence=[SOURCE])
    reply = Reply(kind="answer", text=ANSWER, sources=[SOURCE.as_source(1)])
    return {
        "The agent, with tools offered": partial(next_reply, models, state, step, {"en"}),
        "The check": partial(check_reply, models, state, step, ANSWER),
        "Rating pages": partial(vet_pages, models, [PAGE], QUESTION, state, step),
        "Marking an answer": partial(judge, models, QUESTION, reply, evidence=PASSAGE),
    }


async def check(models: Models) -> bool:
    print("| Request | Result | Updates streamed | Tokens reported | Seconds |")
    print("|---|---|---|---|---|")
    passed = True
    updates: list[Any] = []
    for name, probe in probes(models, updates.append).items():
        updates.clear()
        started, result = time.perf_counter(), "valid"
        with get_usage_metadata_callback() as usage:
            try:
                print(repr(await probe()), file=sys.stderr)
            except ModelFailure as failure:
                passed, result = False, str(failure)
        tokens = sum(each["total_tokens"] for each in usage.usage_metadata.values())
        seconds = time.perf_counter() - started
        print(f"| {name} | {result} | {len(updates)} | {tokens} | {seconds:.0f} |", flush=True)
    return passed


def main() -> None:
    if not (models := open_models(load_settings())):
        sys.exit("Set OPENAI_API_KEY or OPENAI_BASE_URL, and VOUCH_MODEL.")
    if not asyncio.run(check(models)):
        sys.exit("A request got no valid reply.")


if __name__ == "__main__":
    main()
