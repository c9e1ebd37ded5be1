import pytest

from infra.config.settings import Settings
from infra.errors import VouchError
from infra.knowledge.embedding.embedders import LOCAL_MODELS, create_embedder, download_models
from infra.knowledge.embedding.models import download
from infra.knowledge.embedding.models.download import ModelUnavailable, model_folder
from infra.knowledge.embedding.models.transformer import Transformer
from infra.knowledge.search.scoring.reranker import Reranker
from infra.knowledge.types import Passage
from tests.support.model.server import ModelServer

LOCAL = LOCAL_MODELS["local"].name


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, LOCAL),
        ({"openai_api_key": "k"}, LOCAL),
        ({"openai_api_key": "k", "embeddings": "e3"}, "e3"),
        ({"openai_base_url": "http://llm.test/v1"}, LOCAL),
        ({"openai_base_url": "http://me:pw@llm.test/v1", "embeddings": "e5"}, "e5 at llm.test"),
    ],
)
def test_the_settings_choose_the_embedder(settings, name):
    assert create_embedder(Settings(**settings)).name == name


async def test_an_index_keeps_its_hosted_embedder_until_told_otherwise(library):
    assert (await library.open(embeddings=None)).embedder.name == LOCAL
    hosted = (await library.indexed({"a.md": "# A\n\nSome text."})).embedder.name
    assert (await library.open(embeddings=None)).embedder.name == hosted
    for other in (
        {"embeddings": "local"},
        {"embeddings": None, "openai_base_url": "http://b.test"},
    ):
        assert (await library.open(**other)).embedder.name == LOCAL


def test_a_remote_model_without_a_server_is_refused():
    with pytest.raises(VouchError, match="local or multilingual"):
        create_embedder(Settings(embeddings="locall"))


async def test_openai_gets_plain_texts_within_its_limits():
    async with ModelServer() as model:
        embedder = create_embedder(Settings(openai_base_url=model.url, embeddings="e"))
        encodings = await embedder.encode(["", "가" * 10_000, *["word"] * 40])

    batches = [call.body["input"] for call in model.calls]
    assert len(encodings) == 42
    assert all(0 < len(text.encode()) < 8_192 for batch in batches for text in batch)
    assert max(map(len, batches)) * 8_192 < 300_000


def test_a_converted_model_gives_the_scores_of_its_model_card():
    model = Transformer("cross-encoder/ms-marco-MiniLM-L6-v2", 512)
    question = "How many people live in Berlin?"
    scores = [
        model.run(model.tokenize((question, text)))[0]
        for text in (
            "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 "
            "square kilometers.",
            "Berlin is well known for its museums.",
        )
    ]

    assert scores == pytest.approx([8.6, -4.3], abs=0.3)


def test_a_cached_model_needs_no_network(request):
    download_models(Settings())
    request.getfixturevalue("offline")

    assert Transformer(LOCAL, 16).knows("holiday")


def test_a_failed_download_gives_advice_and_leaves_no_model(offline, monkeypatch, tmp_path):
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path)

    with pytest.raises(ModelUnavailable, match=r"reaches huggingface\.co"):
        model_folder("nobody/nothing")

    assert not [path for path in tmp_path.glob("*/*") if path.is_dir()]


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        (["tokenizer.json"], "has no config.json"),
        (["tokenizer.json", "config.json", "model.safetensors"], "Export it to ONNX"),
        (["tokenizer.json", "model.onnx"], "cannot be loaded"),
    ],
)
def test_a_damaged_model_folder_is_explained(monkeypatch, tmp_path, files, advice):
    monkeypatch.setattr(download, "user_cache_path", lambda _: tmp_path / "cache")
    for name in files:
        (tmp_path / name).write_text("{}")

    with pytest.raises(ModelUnavailable, match=advice):
        Transformer(str(tmp_path), 16).load()


def test_an_embedder_is_refused_as_a_reranker():
    passage = Passage(id="1", source="a", title="A", place="", link=None, text="Text", score=0)

    with pytest.raises(ModelUnavailable, match="no cross-encoder"):
        Reranker(LOCAL).rerank("question", [passage])
