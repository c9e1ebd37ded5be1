"""The assistant with a real model client and checkpointer, over a fake index and executor."""

from dataclasses import replace
from itertools import count

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from graphs.assistant.graph import build_assistant
from graphs.serde import serializer
from graphs.turn import Draft, RunContext, Turn
from infra import limits
from infra.approvals.results import CODE, SEARCH, Page, RunResult, SearchResult
from infra.approvals.types import Outcome, Request, Result, ToolSpec
from infra.config.settings import Settings
from infra.knowledge.types import Findings, Passage
from infra.llm.models import open_models
from infra.text.terms import keywords, share_found

JAVA = "What is the column limit for Java code?"
REGATTA = "Which harbour hosts the 2031 regatta?"

DOCUMENTS = {
    "Java style": "Java code has a column limit of 100 characters.",
    "Python style": "Python code has a column limit of 80 characters.",
    "People": "Kim works at Hanbit Systems.",
    "휴가 규정": "연차 휴가는 매년 15일입니다.",
}


def spec(name, argument, max_length=100, **more):
    return ToolSpec(
        name=name,
        title=name,
        description=f"About {name}.",
        argument=argument,
        max_length=max_length,
        terms="",
        **more,
    )


def page(url="https://sail.example/2031", text="Busan harbour hosts the 2031 regatta.", **more):
    return Page(title="News", url=url, text=text, **more)


def pages(*found):
    return Result(text="", data=SearchResult(pages=list(found)).model_dump(mode="json"))


def ran(output="", *, error="", files=(), **more):
    run = RunResult(**{"ok": not error, "stage": "program", **more}, output=output, error=error)
    return Result(text=output + error, data=run.model_dump(mode="json"), files=list(files))


class WordIndex:
    def __init__(self):
        self.documents = dict(DOCUMENTS)
        self.queries = []
        self.error = None

    async def search(self, query, scope, limit=4):
        self.queries.append(query)
        if self.error:
            raise self.error
        words = keywords(query)
        passages = [
            Passage(
                id=title,
                source=f"{title}.md",
                title=title,
                place="",
                link=f"https://docs.example/{index}",
                text=text,
                score=share_found(words, f"{title} {text}"),
            )
            for index, (title, text) in enumerate(self.documents.items())
            if scope.members
        ]
        best = sorted((each for each in passages if each.score), key=lambda each: -each.score)
        return Findings(passages=best[:limit], answerable=bool(best) and best[0].score >= 0.5)


class FakeExecutor:
    def __init__(self):
        self.tools = {
            SEARCH: spec(SEARCH, "query", limits.QUERY_LENGTH),
            CODE: spec(CODE, "code", limits.CODE_LENGTH, for_chat=False),
        }
        self.outcomes = {}

    async def carry_out(self, approval_id):
        return self.outcomes[approval_id]


class Thread:
    """One conversation, driven as the bot drives it."""

    def __init__(self, model_url=None, saver=None, **settings):
        self.index = WordIndex()
        self.executor = FakeExecutor()
        self.context = RunContext(executor=self.executor)
        self.saver = saver or InMemorySaver(serde=serializer())
        self.config = {"configurable": {"thread_id": "C1:1"}, "recursion_limit": 100}
        self.cards = []
        self._ids = count(1)
        self.restart(model_url, **settings)

    def restart(self, model_url=None, **settings):
        settings = Settings(openai_base_url=model_url, **settings)
        graph = build_assistant(self.index, open_models(settings), settings)
        self.graph = graph.copy({"checkpointer": self.saver})

    def configure(self, **changes):
        self.context = replace(self.context, **changes)

    async def say(self, text, *, memory=None, **fields):
        """The reply, or the Request at which the turn paused."""
        turn = Turn(id=str(next(self._ids)), text=text, **{"author": "Mina", **fields})
        return await self._run({"turn": turn} | ({"memory": memory} if memory else {}))

    async def decide(self, decision, result=None, *, text=None, note="", run=None):
        action = self.cards[-1].action
        approval_id = f"approval-{len(self.cards)}"
        self.executor.outcomes[approval_id] = Outcome(
            decision=decision,
            action=action.model_copy(update={"text": text or action.text}),
            decided_by="" if decision == "expired" else "Ada",
            note=note,
            run=run or ("finished" if result else "not run"),
            result=result,
        )
        return await self._run(Command(resume={self.interrupt.id: approval_id}))

    async def values(self):
        return (await self.graph.aget_state(self.config)).values

    @property
    def drafts(self):
        return [event.text for event in self.events if isinstance(event, Draft)]

    async def _run(self, given):
        self.events = []
        async for _, event in self.graph.astream(
            given,
            self.config,
            stream_mode="custom",
            subgraphs=True,
            durability="exit",
            context=self.context,
        ):
            self.events.append(event)
        state = await self.graph.aget_state(self.config)
        if not state.interrupts:
            return state.values["reply"]
        assert state.values.get("reply") is None
        (self.interrupt,) = state.interrupts
        self.cards.append(Request.model_validate(self.interrupt.value["request"]))
        return self.cards[-1]
