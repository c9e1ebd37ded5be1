"""Count a run's model calls, tokens and time."""

import time
from typing import Any, Self

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.outputs import LLMResult

from infra.conversations.statistics.usage import Cost
from infra.telemetry.metrics import RUN_SECONDS, TOKENS


class Meter(BaseCallbackHandler):
    # Otherwise LangChain would hop to a thread for every event.
    run_inline = True
    ignore_chain = True

    def __init__(self) -> None:
        self.cost = Cost()

    def __enter__(self) -> Self:
        self._started = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self.cost.seconds = time.perf_counter() - self._started
        RUN_SECONDS.observe(self.cost.seconds)

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self.cost.calls += 1

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for [generation, *_] in response.generations:
            used = getattr(getattr(generation, "message", None), "usage_metadata", None) or {}
            for direction in ("input", "output"):
                tokens = used.get(f"{direction}_tokens", 0)
                self.cost.tokens += tokens
                TOKENS.labels(direction).inc(tokens)

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        """The model counts its own failures, since a timeout arrives here as a cancellation."""
