from langgraph.checkpoint.memory import InMemorySaver

from graphs.assistant.graph import build_assistant
from graphs.assistant.studio import for_studio
from graphs.serde import serializer
from infra.config.settings import Settings
from tests.support.assistant import JAVA, REGATTA, WordIndex


async def test_studio_takes_plain_text_remembers_the_thread_and_raises_no_card():
    graph = for_studio(build_assistant(WordIndex(), None, Settings()))
    graph = graph.copy({"checkpointer": InMemorySaver(serde=serializer())})
    config = {"configurable": {"thread_id": "1"}}

    replies = [
        (await graph.ainvoke({"text": text}, config))["reply"]
        for text in (JAVA, "And for Python?", REGATTA)
    ]

    assert "80" in replies[1].text
    assert replies[2].kind == "unknown"
