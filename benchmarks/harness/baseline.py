"""The plain bot, as a tutorial would write it. The other benchmarks run it beside Vouch."""

import asyncio
import os
import re
from pathlib import Path
from typing import Annotated, Any, TypedDict

import chromadb
from langchain_chroma import Chroma
from langchain_core.messages import AnyMessage
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langchain_tavily import TavilySearch
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Command, interrupt
from psycopg import AsyncConnection
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool
from pydantic import BaseModel
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncRespond, AsyncSay

Pool = AsyncConnectionPool[AsyncConnection[DictRow]]


class State(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    passages: list[str]


class Grade(BaseModel):
    relevant: bool


def open_index() -> Chroma:
    store = Chroma(
        Path.cwd().name,
        OpenAIEmbeddings(model="text-embedding-3-small", check_embedding_ctx_length=False),
        client=chromadb.HttpClient(os.environ["CHROMA_URL"]),
    )
    if not store.get(limit=1)["ids"]:
        for file in Path("documents").iterdir():
            sections = re.split(r"(?m)^(?=## )", file.read_text())[1:]
            store.add_texts(sections, ids=[f"{file.name}:{n}" for n in range(len(sections))])
    return store


def build_graph(store: Chroma) -> StateGraph[State]:
    model = ChatOpenAI(model="gpt-5.4-mini")
    grader = model.with_structured_output(Grade)
    tavily = TavilySearch(api_base_url=os.environ["TAVILY_API_URL"])

    async def retrieve(state: State) -> dict[str, Any]:
        found = await store.asimilarity_search(state["messages"][-1].text, k=4)
        return {"passages": [document.page_content for document in found]}

    async def grade(state: State) -> dict[str, Any]:
        question, passages = state["messages"][-1].text, state["passages"]
        verdicts = await grader.abatch(
            [f"Does this help to answer {question}\n\n{passage}" for passage in passages]
        )
        graded = zip(passages, verdicts, strict=True)
        return {"passages": [each for each, verdict in graded if verdict == Grade(relevant=True)]}

    async def search(state: State) -> dict[str, Any]:
        query = state["messages"][-1].text
        if interrupt(query) != "Approve":
            return {}
        return {"passages": [page["content"] for page in (await tavily.ainvoke(query))["results"]]}

    async def answer(state: State) -> dict[str, Any]:
        *history, question = state["messages"]
        context = "\n\n".join(state["passages"])
        prompt = f"Answer from the context: {question.text}\n\nContext:\n{context}"
        return {"messages": [await model.ainvoke([*history, ("user", prompt)])]}

    graph = StateGraph(State).add_sequence([retrieve, grade]).add_sequence([search, answer])
    graph.add_edge(START, "retrieve")
    graph.add_conditional_edges("grade", lambda state: "answer" if state["passages"] else "search")
    return graph


def card(query: str) -> list[dict[str, Any]]:
    buttons = [
        {"type": "button", "action_id": label, "text": {"type": "plain_text", "text": label}}
        for label in ("Approve", "Reject")
    ]
    return [
        {"type": "section", "text": {"type": "mrkdwn", "text": f"Search the web?\n{query}"}},
        {"type": "actions", "elements": buttons},
    ]


async def main() -> None:
    app = AsyncApp()
    async with Pool(
        os.environ["DATABASE_URL"],
        kwargs={"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row},
        check=Pool.check_connection,
        open=False,
    ) as pool:
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        graph = build_graph(open_index()).compile(checkpointer=saver)

        async def run(input: Any, thread_ts: str, say: AsyncSay) -> None:
            result = await graph.ainvoke(input, {"configurable": {"thread_id": thread_ts}})
            if paused := result.get("__interrupt__"):
                await say("Search the web?", card(paused[0].value), thread_ts=thread_ts)
            else:
                await say(result["messages"][-1].text, thread_ts=thread_ts)

        @app.event("app_mention")
        async def on_mention(event: dict[str, Any], say: AsyncSay) -> None:
            question = re.sub(r"<@\w+>\s*", "", event["text"])
            await run({"messages": [question]}, event.get("thread_ts", event["ts"]), say)

        @app.event("message")
        async def on_message() -> None:
            pass

        @app.action(re.compile("Approve|Reject"))
        async def on_click(ack: AsyncAck, body: Any, say: AsyncSay, respond: AsyncRespond) -> None:
            await ack()
            choice = body["actions"][0]["action_id"]
            await respond(blocks=body["message"]["blocks"][:1], replace_original=True)
            await run(Command(resume=choice), body["message"]["thread_ts"], say)

        await AsyncSocketModeHandler(app).start_async()  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    asyncio.run(main())
