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
from langchain_core.messages import BaseMessage
from pydantic import BaseModel

from graphs.assistant.router import ROUTE, Route
from graphs.chat.prompts import AUDIT
from graphs.chat.state import Audit, Chat
from graphs.chat.talker import ModelTalker
from graphs.code import author
from graphs.code.state import Solution
from graphs.memory import Memory
from graphs.research.judging import JUDGE, Verdict
from graphs.research.prompts import CHECK, WRITE
from graphs.research.state import Attempt, Check
from graphs.steps.ask import Ask
from graphs.steps.web import VET, Vetting
from graphs.turn import RunContext, Turn
from infra.config.environment import load_settings
from infra.llm.failures import ModelFailure
from infra.llm.models import Models, open_models

QUESTION = "What is the column limit for Java code?"
PASSAGE = "Java code has a column limit of 100 characters."
ANSWER = "The limit is 100 characters [1]."
SOURCES = [{"number": 1, "kind": "document", "title": "Java style", "text": PASSAGE}]

Probe = Callable[[Callable[[Any], None]], Awaitable[object]]


def ask(text: str, emit: Callable[[Any], None] = print) -> Ask:
    return Ask(Turn(id="1", text=text, author="Mina"), Memory(), text, RunContext(), emit)


def prompts() -> dict[type[BaseModel], list[BaseMessage]]:
    prompt = ask(QUESTION).prompt
    return {
        Route: prompt(ROUTE),
        Attempt: prompt(WRITE, sources=SOURCES),
        Check: prompt(CHECK, sources=SOURCES, answer=ANSWER),
        Vetting: prompt(VET, pages=SOURCES, query=QUESTION),
        Audit: ask("Hello!").prompt(AUDIT, reply="Hello, Mina."),
        Solution: ask("Print the square root of 2.").prompt(author.WRITE),
        Verdict: prompt(JUDGE, question=QUESTION, evidence=PASSAGE, answer=ANSWER),
    }


def probes(models: Models) -> dict[str, Probe]:
    async def decide(
        schema: type[BaseModel], prompt: list[BaseMessage], show: Callable[[Any], None]
    ) -> object:
        return await models.writer().decide(
            schema, prompt, show=show if schema is Attempt else None
        )

    async def chat(show: Callable[[Any], None]) -> object:
        greeting = ask("Hello! How are you?", show)
        return (await ModelTalker(models).reply(greeting, Chat(turn=greeting.turn))).text

    schemas = {
        schema.__name__: partial(decide, schema, prompt) for schema, prompt in prompts().items()
    }
    return {**schemas, "Chat, with tools offered": chat}


async def check(models: Models) -> bool:
    print("| Request | Result | Updates streamed | Tokens reported | Seconds |")
    print("|---|---|---|---|---|")
    passed = True
    for name, probe in probes(models).items():
        updates: list[Any] = []
        started, result = time.perf_counter(), "valid"
        with get_usage_metadata_callback() as usage:
            try:
                print(repr(await probe(updates.append)), file=sys.stderr)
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
