"""The assistant with a real model client and real documents, over a fake search and executor."""

from dataclasses import replace
from hashlib import sha256
from itertools import count
from uuid import uuid4

from langgraph.checkpoint.memory import InMemorySaver

from bot.turns.running.records import ThreadRecords
from graphs.assistant import build_assistant
from graphs.conversation import Conversation, Paused, Run
from graphs.evidence.library import Library
from graphs.state.context import Draft, RunContext
from graphs.state.serializer import serializer
from graphs.state.turn import Turn
from infra import limits
from infra.approvals.results import CODE, SEARCH, Page, RunResult, SearchResult
from infra.approvals.types import Outcome, Result, ToolSpec
from infra.config.settings import Settings
from infra.conversations import threads
from infra.knowledge.indexing import documents
from infra.knowledge.indexing.passages import NewPassage
from infra.knowledge.search.access import Access
from infra.knowledge.search.reading import Documents
from infra.knowledge.sources.source_store import add_source
from infra.knowledge.types import Audience, Findings, Passage, Scope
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
    return Result(
        text=output + error, data=run.model_dump(mode="json"), files=list(files), ok=run.ok
    )


def program(code, **more):
    """A model's reply that calls for this program."""
    return [(CODE, {"code": code, **more})]


def search(query, **more):
    return (SEARCH, {"query": query, **more})


class WordIndex:
    """Documents in Postgres, for one channel, which a search ranks by the share of its words.

    A document is a title and its text, or a list of its passages as (place, text).
    """

    def __init__(self, db, channel):
        self.documents = dict(DOCUMENTS)
        self.properties = {}
        """By title: more fields of a document's record, such as its date."""
        self.queries = []
        self.error = None
        self._db, self._channel = db, channel
        self._source, self._stored = None, {}

    async def store(self):
        if not self._source:
            audience = Audience(channels=(self._channel,))
            address = f"https://docs.example/{self._channel}/"
            self._source = await add_source(self._db, address, audience=audience)
        revisions = [
            self._revision(title, content, f"https://docs.example/{number}")
            for number, (title, content) in enumerate(self.documents.items())
            if self._stored.get(title) != content
        ]
        removed = [*self._stored.keys() - self.documents.keys()]
        if revisions or removed:
            await documents.write(self._db, self._source.id, revisions, removed)
        self._stored = dict(self.documents)

    def _revision(self, title, content, link):
        fields = {"name": f"{title}.md", "title": title, "link": link}
        record = documents.Record(key=title, **fields | self.properties.get(title, {}))
        passages = [
            NewPassage(sha256(f"{place}{text}".encode()).hexdigest(), place, link, text)
            for place, text in ([("", content)] if isinstance(content, str) else content)
        ]
        return documents.Revision(record, passages)

    async def search(self, query, scope, limit=4, besides=()):
        self.queries.append(query)
        if self.error:
            raise self.error
        rows = await self._db.all(
            dict,
            """SELECT p.id::text, d.name AS source, d.title, p.place, p.link, p.text, p.position,
                      p.document_id, d.date
               FROM knowledge_documents d JOIN knowledge_passages p ON p.document_id = d.id
               WHERE d.source_id = %s AND %s ORDER BY p.id""",
            [self._source.id, scope.members],
        )
        words = keywords(query)
        passages = [
            each.model_copy(update={"score": share_found(words, f"{each.title} {each.text}")})
            for each in (*(Passage(**row, score=0) for row in rows), *besides)
        ]
        best = sorted((each for each in passages if each.score), key=lambda each: -each.score)
        is_near = bool(best) and best[0].score >= 0.5
        return Findings(passages=best[:limit], answerable=is_near, is_near=is_near)


class FakeExecutor:
    def __init__(self):
        self.tools = {
            SEARCH: spec(SEARCH, "query", limits.QUERY_LENGTH),
            CODE: spec(CODE, "code", limits.CODE_LENGTH, multiline=True, for_chat=False),
        }
        self.outcomes = {}

    async def carry_out(self, approval_id):
        return self.outcomes[approval_id]


class Thread:
    """One conversation, driven as the bot drives it."""

    def __init__(self, db, model_url=None, saver=None, **settings):
        channel = f"C{uuid4().hex[:10].upper()}"
        self.db, self.id = db, f"{channel}:1"
        self.index = WordIndex(db, channel)
        self.executor = FakeExecutor()
        self.context = RunContext(
            Access(db, Scope(members=True, channel=channel)),
            executor=self.executor,
            records=ThreadRecords(db, self.id),
        )
        self.saver = saver or InMemorySaver(serde=serializer())
        self.callbacks = []
        self.cards = []
        self._ids = count(1)
        self.restart(model_url, **settings)

    def restart(self, model_url=None, **settings):
        settings = Settings(openai_base_url=model_url, **settings)
        self.library = Library(self.index, Documents(self.db), settings.context_tokens)
        self.graph = build_assistant(self.library, open_models(settings), settings)
        self.conversation = Conversation(self.graph, self.saver, self.id)

    def configure(self, **changes):
        self.context = replace(self.context, **changes)

    def become_guest(self):
        self.configure(access=Access(self.db, Scope(members=False)))

    async def say(self, text, *, memory=None, **fields):
        """The reply, or the Request at which the turn paused."""
        await threads.touch(self.db, self.id)
        fields = {"author": "Mina", "scope": self.context.access.scope, **fields}
        turn = Turn(id=str(next(self._ids)), text=text, **fields)
        return self._shown(await self.conversation.begin(turn, await self._run(), memory))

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
        return self._shown(
            await self.conversation.resume(self._paused, [approval_id], await self._run())
        )

    async def values(self):
        return (await self.conversation.state()).values

    @property
    def drafts(self):
        return [event.text for event in self.events if isinstance(event, Draft)]

    async def _run(self):
        await self.index.store()
        self.events = []
        return Run(self.context, self.events.append, self.callbacks)

    def _shown(self, position):
        if not isinstance(position, Paused):
            return position.reply
        self._paused = position
        self.cards.append(position.requests[0])
        return position.requests[0]
