"""Damage, outages and wear in the derived indexes: searches go on, and the indexes mend."""

import asyncio
import os
import shutil
import socket
from datetime import timedelta

import chromadb
import pytest

from infra.knowledge.indexing.derived import collections
from infra.knowledge.indexing.derived.chroma import ChromaUnavailable
from infra.knowledge.indexing.derived.keyword_index import KeywordsUnavailable
from infra.knowledge.indexing.derived.vector_index import VectorIndex
from infra.knowledge.indexing.stored_vectors import whole_vectors
from infra.knowledge.search import nearest
from infra.knowledge.store import erasures, log
from infra.knowledge.types import Scope
from infra.servers import storage
from infra.servers.chroma import EmbeddedChroma
from tests.support.knowledge import LEAVE, OFFICE, sources_of

MEMBER = Scope(members=True)
FILLER = "".join(f"## Part {n}\n\nMachine m{n}x is grey.\n\n" for n in range(40))
FILES = {"leave.md": LEAVE, "filler.md": FILLER}

pytestmark = pytest.mark.usefixtures("read_in_process")


@pytest.fixture
def large(monkeypatch):
    """As in an index that is too large to be scored exactly."""
    monkeypatch.setattr(nearest, "MOST_EXACT", 0)


@pytest.fixture
def embedded(library, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    yield EmbeddedChroma(library.root / "data")
    storage.stop_embedded(library.root / "data")


async def chroma_holds(knowledge, text):
    [collection] = await collections.of(knowledge.db, knowledge.embedder.name)
    [vector] = await knowledge.embed([text])
    index = (await knowledge.index()).vectors.index
    return len(await index.closest(collection.label, vector, 100))


def holds(folder, data):
    return any(data in file.read_bytes() for file in folder.rglob("*") if file.is_file())


async def test_damage_to_any_keyword_file_is_noticed_and_mended(library):
    await library.indexed(FILES)
    folder = (await (await library.open()).index()).keywords.index.folder
    for kind in "term", "idx", "store", "fieldnorm", "fast":
        file = max(folder.glob(f"*.{kind}"), key=lambda each: each.stat().st_size)
        data = file.read_bytes()
        file.write_bytes(b"\xff" * (len(data) // 2) + data[len(data) // 2 :])
        knowledge = await library.open()

        assert (await sources_of(knowledge, "annual leave"))[0] == "leave.md"
        assert (await knowledge.index()).keywords.index.verified().is_damaged
        assert (await knowledge.search("annual leave", MEMBER)).is_partial
        with pytest.raises(KeywordsUnavailable):
            await knowledge.check()

        await knowledge.reindex()
        await knowledge.check()
        assert (await knowledge.index()).keywords.index.verified().size() == 41


@pytest.mark.usefixtures("large")
async def test_keywords_answer_while_chroma_is_down_and_say_that_they_are_alone(library):
    await library.indexed(FILES)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        knowledge = await library.open(chroma_url=f"http://127.0.0.1:{unanswered.getsockname()[1]}")

        found = await knowledge.search("annual leave", MEMBER)

        assert (found.passages[0].source, found.is_partial) == ("leave.md", True)
        for attempt in knowledge.check, knowledge.reindex:
            with pytest.raises(ChromaUnavailable, match="CHROMA_URL"):
                await attempt()


async def test_a_search_does_not_wait_for_a_busy_chroma(library, monkeypatch):
    knowledge = await library.indexed({"leave.md": LEAVE, "office.md": OFFICE})
    before = await knowledge.search("holiday", MEMBER)
    monkeypatch.setattr(nearest, "DEADLINE_SECONDS", 0.01)
    monkeypatch.setattr(VectorIndex, "closest", lambda *_: asyncio.Event().wait())

    assert await knowledge.search("holiday", MEMBER) == before, "A small index loses nothing."
    monkeypatch.setattr(nearest, "MOST_EXACT", 0)
    assert (await knowledge.search("holiday", MEMBER)).is_partial


async def test_the_embedded_chroma_is_restarted_or_rebuilt(library, embedded):
    knowledge = await library.indexed(FILES, chroma_url=None)
    library.embedded()

    shutil.rmtree(embedded.folder)
    library.write({"office.md": OFFICE})
    await knowledge.reindex()
    assert await chroma_holds(knowledge, "office") == 42

    os.truncate(embedded.folder / "chroma.sqlite3", 20_000)
    assert (await sources_of(knowledge, "annual leave"))[0] == "leave.md"
    await knowledge.prepare()
    await knowledge.check()
    assert await chroma_holds(knowledge, "office") == 42
    assert len([text for text in library.embedded() if "Machine" in text]) == 0


async def test_the_embedded_chroma_shows_other_accounts_nothing(library, embedded):
    # As an earlier release left it: running, with a collection that anyone can list.
    stranger = chromadb.HttpClient(await asyncio.to_thread(embedded.url))
    stranger.create_collection("vouch-earlier", embedding_function=None)
    (embedded.folder / "tenant").unlink()

    knowledge = await library.indexed(FILES, chroma_url=None)
    assert await chroma_holds(knowledge, "leave") == 41
    assert chromadb.HttpClient(embedded.url()).list_collections() == []
    for private in (embedded.folder, embedded.folder.with_suffix(".log")):
        assert not private.stat().st_mode & 0o077


async def test_erased_words_and_vectors_leave_the_disk(library, embedded, monkeypatch):
    knowledge = await library.indexed({**FILES, "chat.md": "zqxjvk"}, chroma_url=None)
    digests = await library.db.values("SELECT digest FROM knowledge_passages WHERE text ~ 'zqx'")
    [vector] = (await whole_vectors(library.db, knowledge.embedder.name, digests)).values()
    await library.db.execute(
        """UPDATE knowledge_documents SET authors = '{"U1": 1}' WHERE name = 'chat.md'"""
    )
    keywords = (await knowledge.index()).keywords.index

    await erasures.erase(library.db, "U1", by="U0ADMIN", is_known=True)
    await knowledge.prepare()
    assert keywords.snapshot().frequency("terms", "zqxjvk"), "Deleting only marks them."
    dictionaries = [*keywords.folder.glob("*.term")]
    assert holds(embedded.folder, vector.tobytes())

    monkeypatch.setattr(log, "BETWEEN_PURGES", timedelta(0))
    await knowledge.prepare()
    assert not keywords.snapshot().frequency("terms", "zqxjvk")
    assert not any(file.exists() for file in dictionaries)
    assert not holds(embedded.folder, vector.tobytes())
    assert [*embedded.folder.glob("*/")][1:] == []
    assert await chroma_holds(knowledge, "leave") == 41

    purged = await collections.of(library.db, knowledge.embedder.name)
    await knowledge.prepare()
    assert await collections.of(library.db, knowledge.embedder.name) == purged, "Once is enough."


@pytest.mark.usefixtures("large")
async def test_a_collection_with_more_dead_vectors_than_live_serves_until_it_is_replaced(
    library, monkeypatch
):
    monkeypatch.setattr(collections, "FEWEST_DELETED", 0)
    knowledge = await library.indexed(FILES)
    (worn,) = await library.collections()
    library.write({"filler.md": "Nothing."})
    await knowledge.reindex()

    assert len(await collections.of(library.db, knowledge.embedder.name)) == 2
    found = await knowledge.search("holiday", MEMBER)
    assert (len(found.passages), found.is_partial) == (2, False)

    await knowledge.prepare()
    (new,) = await library.collections()
    assert (new.name != worn.name, new.count()) == (True, 2)
    assert await knowledge.search("holiday", MEMBER) == found


async def test_a_machine_that_missed_trimmed_removals_builds_its_keywords_again(
    library, monkeypatch
):
    knowledge = await library.indexed(FILES)
    away = await library.open(data_dir=library.root / "away")
    await away.prepare()
    (library.root / "docs/filler.md").unlink()
    await knowledge.reindex()
    head = await log.head(library.db)
    assert await log.trim(library.db) == 0

    monkeypatch.setattr(log, "REMOVALS_KEPT", timedelta(0))
    assert await log.trim(library.db) == 39
    await away.prepare()

    assert await log.head(library.db) == head
    assert (await away.index()).keywords.index.snapshot().size() == 1
