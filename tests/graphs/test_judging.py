import pytest

from graphs.evaluation import judge
from graphs.state.turn import Reply, Source
from infra.config.settings import Settings
from infra.llm.models import open_models

SOURCE = Source(number=1, kind="document", title="Java", name="guides/java.md")
ANSWER = Reply(kind="answer", text="The limit is 100 [1].", sources=[SOURCE])
REFUSAL = Reply(kind="unknown", text="I don't know.")


@pytest.mark.parametrize(
    ("reply", "evidence", "source", "expected"),
    [
        (ANSWER, "limit of 100", "java.md", ("correct", True, True)),
        (ANSWER, "limit of 100", "python.md", ("correct", False, False)),
        (ANSWER, "eighty columns", None, ("wrong", True, False)),
        (ANSWER, None, None, ("wrong", False, False)),
        (REFUSAL, None, None, (None, None, True)),
        (REFUSAL, "limit of 100", None, (None, None, False)),
    ],
)
async def test_scores(model, reply, evidence, source, expected):
    models = open_models(Settings(openai_base_url=model.url))
    score = await judge(models, "What is the limit?", reply, evidence=evidence, source=source)
    assert (score.correctness, score.well_cited, score.passed) == expected
