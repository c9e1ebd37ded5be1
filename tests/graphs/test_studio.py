from langgraph.checkpoint.memory import InMemorySaver

from graphs.state.serializer import serializer
from graphs.studio import for_studio
from tests.support.assistant import JAVA, REGATTA


async def test_studio_takes_plain_text_remembers_the_thread_and_raises_no_card(quoting):
    await quoting.index.store()
    graph = for_studio(quoting.graph, quoting.context.access)
    graph = graph.copy({"checkpointer": InMemorySaver(serde=serializer())})
    config = {"configurable": {"thread_id": "1"}}

    replies = [
        (await graph.ainvoke({"text": text}, config))["reply"]
        for text in (JAVA, "And for Python?", REGATTA)
    ]

    assert "80" in replies[1].text
    assert replies[2].kind == "unknown"
