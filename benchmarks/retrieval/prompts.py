"""What a plain question costs: its model calls, and their prompts. The model is scripted."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bot.wiring import open_tools
from graphs.assistant import build_assistant
from graphs.evidence.library import Library
from graphs.state.context import RunContext
from graphs.state.thread import Message
from graphs.state.turn import Turn
from infra.approvals.executor import LedgerExecutor
from infra.config.settings import Settings
from infra.knowledge.knowledge import Knowledge
from infra.knowledge.search.access import Access
from infra.knowledge.search.evaluation import Question
from infra.knowledge.search.reading import BYTES_PER_TOKEN, Documents
from infra.knowledge.types import Scope
from infra.llm.models import Models
from tests.support.model.server import Call, ModelServer

_ANSWER_LENGTH = 400


@dataclass(frozen=True)
class Cost:
    question: Question
    tokens: list[int]
    """Of each call: its messages, tools and schema."""
    sources: int
    has_evidence: bool


async def costs(knowledge: Knowledge, questions: Sequence[Question]) -> list[Cost]:
    """With every function offered that a full setup has in a channel."""
    async with ModelServer() as model:
        settings = Settings(openai_base_url=model.url, tavily_api_key="unused")
        library = Library(knowledge, Documents(knowledge.db))
        assistant = build_assistant(library, Models(settings), settings)
        access = Access(knowledge.db, Scope(members=True))
        executor = LedgerExecutor(knowledge.db, "", await open_tools(settings), access.lost)
        context = RunContext(
            access, executor, takes_disputes=True, read_channel=_no_messages, asker_notes=""
        )

        async def cost(asked: Question) -> Cost:
            model.calls.clear()
            model.always("chat", lambda call: _answer(call, asked))
            turn = Turn(id="1", text=asked.question, author="Mina", scope=access.scope)
            await assistant.ainvoke({"turn": turn}, context=context)
            first = model.calls[0]
            tokens = [*map(_tokens, model.calls)]
            return Cost(asked, tokens, len(first.sources), bool(_with_evidence(first, asked)))

        return [await cost(asked) for asked in questions if asked.answerable]


async def _no_messages() -> list[Message]:
    return []


def summary(costs: Sequence[Cost]) -> str:
    totals = sorted(sum(each.tokens) for each in costs)
    return (
        f"evidence in the prompt {statistics.mean(each.has_evidence for each in costs):.3f}  "
        f"calls {statistics.median(len(each.tokens) for each in costs):.0f}  "
        f"tokens: median {statistics.median(totals):,.0f}, most {totals[-1]:,}, "
        f"of the check {statistics.median(each.tokens[-1] for each in costs):,.0f}  "
        f"sources {statistics.median(each.sources for each in costs):.0f}"
    )


def _with_evidence(call: Call, asked: Question) -> list[dict]:
    return [
        source
        for source in call.sources
        if asked.is_answered_in(source["name"], f"{source.get('place', '')}\n{source['text']}")
    ]


def _answer(call: Call, asked: Question) -> str:
    """It cites the source with the evidence and the first one, which the check then reads whole."""
    cited = [*_with_evidence(call, asked)[:1], *call.sources[:1]]
    words = " ".join(word for word in cited[0]["text"].split() if word.isalpha())
    marks = dict.fromkeys(f"[{source['number']}]" for source in cited)
    return f"{words[:_ANSWER_LENGTH]} {''.join(marks)}"


def _tokens(call: Call) -> int:
    said = [
        call.text,
        *(json.dumps(call.body.get(part, "")) for part in ("tools", "response_format")),
    ]
    return len("".join(said).encode()) // BYTES_PER_TOKEN
