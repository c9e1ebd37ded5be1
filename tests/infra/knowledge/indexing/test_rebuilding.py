import pytest

from infra.errors import VouchError
from infra.knowledge.embedding.embedders import EmbedderUnavailable
from infra.knowledge.indexing.derived import vector_follower
from infra.knowledge.types import Scope
from tests.support.knowledge import LEAVE, OFFICE, sources_of

FILES = {"leave.md": LEAVE, "office.md": OFFICE}
# Shares no word with the documents, so only their vectors can find them.
BY_MEANING = "holiday"


async def found_by_meaning(knowledge):
    return sorted(await sources_of(knowledge, BY_MEANING))


async def test_more_vectors_than_a_batch_all_reach_chroma(library, monkeypatch):
    monkeypatch.setattr(vector_follower, "_BATCH", 1)
    await library.indexed(FILES)

    (collection,) = await library.collections()
    assert collection.count() == 2


async def test_chroma_holds_no_text(library):
    await library.indexed(FILES)

    (collection,) = await library.collections()
    stored = collection.get()
    assert stored["documents"] == ["", ""]
    assert "leave" not in str(stored).lower()


async def test_a_lost_collection_is_refilled_from_postgres(library):
    running = await library.indexed(FILES)
    await running.prepare()
    library.embedded()

    for knowledge in running, await library.open():
        library.chroma().delete_collection((await library.collections())[0].name)
        assert await found_by_meaning(knowledge) == list(FILES)
        assert await library.collections() == [], "A search only reads."
        await knowledge.prepare()
    library.chroma().delete_collection((await library.collections())[0].name)
    await running.reindex()

    assert [collection.count() for collection in await library.collections()] == [2]
    assert set(library.embedded()) == {BY_MEANING}


@pytest.mark.parametrize("lost", [2, 1])
async def test_lost_vectors_are_noticed_while_running(library, lost):
    knowledge = await library.indexed(FILES)
    await knowledge.prepare()
    (collection,) = await library.collections()
    collection.delete(collection.get()["ids"][:lost])

    assert await found_by_meaning(knowledge) == list(FILES)
    await knowledge.start()
    assert collection.count() == 2


async def test_a_new_embedder_rebuilds_from_postgres_alone(library):
    old = await library.indexed(FILES)
    await old.prepare()
    (library.root / "docs").rename(library.root / "unmounted")
    library.embedded()
    new = await library.open(embeddings="newer")
    with pytest.raises(VouchError, match=r"built with scripted .* newer"):
        await new.check()

    assert await found_by_meaning(new) == list(FILES)

    assert {call.body["model"] for call in library.model.calls} == {"newer"}
    assert len(library.embedded()) == 3
    await new.prepare()
    await new.check()
    assert (await new.status()).embedder == "newer at 127.0.0.1"
    assert len(await library.collections()) == 1
    # A process that still has the old settings keeps to its own vectors.
    assert await found_by_meaning(old) == list(FILES)
    assert library.embedded()[-1:] == [BY_MEANING]


async def test_the_old_local_embedder_answers_while_the_new_one_is_at_work(library):
    await library.indexed(FILES, embeddings="local")
    knowledge = await library.open()
    meanwhile = []

    async def ask(progress):
        if progress.stage == "embedding":
            meanwhile.append(await sources_of(knowledge, BY_MEANING))
            assert library.embedded() == []

    await knowledge.reindex(progress=ask)

    assert meanwhile == [["leave.md", "office.md"]]
    await knowledge.search(BY_MEANING, Scope(members=True))
    assert library.embedded()[-1] == BY_MEANING


async def test_another_model_behind_the_same_name_is_never_mixed_in(library, monkeypatch):
    knowledge = await library.indexed(FILES)
    library.write({"pay.md": "Engineers start at 90000."})
    library.embedded()
    with monkeypatch.context() as patch:
        patch.setattr("tests.support.model.server.DIMENSIONS", 32)
        for attempt in lambda: found_by_meaning(knowledge), knowledge.reindex:
            with pytest.raises(EmbedderUnavailable, match=r"32 numbers.*--embed-again"):
                await attempt()
    assert await found_by_meaning(knowledge) == list(FILES)
    assert len(library.embedded()) == 3, "No stored vector was lost."

    (library.root / "docs/pay.md").unlink()
    monkeypatch.setattr("tests.support.model.server.DIMENSIONS", 32)
    await (await knowledge.index()).vectors.forget(library.db)
    await knowledge.reindex()

    assert await found_by_meaning(knowledge) == list(FILES)
    (collection,) = await library.collections()
    assert collection.get(include=["embeddings"])["embeddings"].shape == (2, 32)
