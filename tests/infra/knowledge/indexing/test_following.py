"""The derived indexes end up as Postgres says, whatever happens to them or to a sync."""

import asyncio
import itertools
import shutil
import signal
import sys
from collections import Counter

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.views.admin.indexing import work_in_hand
from infra import readers
from infra.knowledge.indexing import documents
from infra.knowledge.indexing.derived.chroma import ChromaUnavailable
from infra.knowledge.indexing.derived.keyword_snapshot import Visible
from infra.knowledge.indexing.documents import Record, Revision
from infra.knowledge.indexing.passages import passages_of
from infra.knowledge.indexing.stored_vectors import whole_vectors
from infra.knowledge.search import candidates
from infra.knowledge.store import log
from infra.knowledge.types import Audience, Scope
from infra.text.terms import terms_of
from tests.support.knowledge import LEAVE, OFFICE, SALARIES, sources_of

HR = Audience(channels=("CHR",))
FILLER = {"filler.md": "".join(f"## Part {n}\n\nMachine {n} is grey.\n\n" for n in range(60))}
# For each number on its input, a fork syncs, and is killed before that one of its writes.
KILLER = """
import asyncio, itertools, os, re, signal, sys
import chromadb, langchain_openai, openai.resources, psycopg
from chromadb.api.models.Collection import Collection
from infra.config.settings import Settings
from infra import readers
from infra.knowledge.indexing.derived.keyword_index import KeywordWriter
from infra.knowledge.knowledge import open_knowledge
from infra.postgres.database import open_database

def count(owner, name, when=lambda *_: True):
    def counted(*args, original=getattr(owner, name), **kwargs):
        if when(*args) and next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)
    setattr(owner, name, counted)

async def read(_, name, data):
    return readers.read(name, data)

async def main(database, chroma, model, data):
    settings = Settings(
        chroma_url=chroma, openai_base_url=model, embeddings="scripted", data_dir=data
    )
    async with open_database(database) as db, open_knowledge(settings, db) as knowledge:
        await knowledge.reindex()

readers.Reader.read = read
readers.read("a.md", b"Load the parser.")
count(psycopg.AsyncCursor, "execute", lambda _, sql, *__: re.match("INSERT|UPDATE|DELETE", sql))
count(psycopg.AsyncCursor, "executemany")
for name in "upsert", "delete":
    count(Collection, name)
for name in "apply", "commit", "close":
    count(KeywordWriter, name)
for fatal in map(int, sys.stdin):
    steps = itertools.count(1)
    if not (child := os.fork()):
        os.dup2(2, 1)
        asyncio.run(main(*sys.argv[1:]))
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


pytestmark = pytest.mark.usefixtures("read_in_process")


async def assert_as_if_rebuilt(library, knowledge):
    rows = await library.db.all(
        dict,
        """SELECT audience_id, p.digest, text
           FROM knowledge_passages p JOIN knowledge_documents d ON d.id = p.document_id""",
    )
    wanted = {row["digest"] for row in rows}
    vectors = await whole_vectors(library.db, knowledge.embedder.name, [*wanted])
    (collection,) = await library.collections()
    stored = collection.get(include=["embeddings"])
    assert {*stored["ids"]} == wanted
    for id, vector in zip(stored["ids"], stored["embeddings"], strict=True):
        assert np.allclose(vector, vectors[id], atol=1e-3)
    keywords = (await knowledge.index()).keywords.index.snapshot()
    assert keywords.size() == len(wanted)
    assert keywords.bookmark.position == await log.head(library.db)
    for row in rows:
        visible = Visible(keywords, [row["audience_id"]], withheld=[])
        assert row["digest"] in visible.best({*terms_of(row["text"])}, len(rows))
    sizes = "SELECT id, passages FROM knowledge_audiences WHERE passages <> 0"
    counted = {row["id"]: row["passages"] for row in await library.db.all(dict, sizes)}
    assert counted == Counter(row["audience_id"] for row in rows)
    assert await library.db.value("SELECT passages FROM knowledge_index") == len(rows)


async def test_a_kill_before_any_write_of_a_sync_loses_nothing(library):
    knowledge = await library.indexed({"leave.md": LEAVE.replace("15", "0"), "0.md": "Note 0."})
    servers = library.db.url, library.chroma_url, library.model.url, library.root / "data"
    pipe = asyncio.subprocess.PIPE
    killer = await asyncio.create_subprocess_exec(
        sys.executable, "-c", KILLER, *servers, stdin=pipe, stdout=pipe
    )
    try:
        for step in itertools.count(1):
            files = {"leave.md": LEAVE.replace("15", str(step)), f"{step}.md": f"Note {step}."}
            (library.write(files) / f"{step - 1}.md").unlink()
            killer.stdin.write(f"{step}\n".encode())
            code = int(await killer.stdout.readline())

            found = (await knowledge.search("annual leave", Scope(members=True))).passages
            [days] = [p.body.split()[2] for p in found if p.source == "leave.md"]
            assert int(days) in (step - 1, step)
            await knowledge.reindex("docs")
            await assert_as_if_rebuilt(library, knowledge)
            if code != -signal.SIGKILL:
                break
    finally:
        killer.stdin.close()
        await killer.wait()
    assert code == 0
    assert step > 15


async def test_two_machines_sync_at_once_and_survive_their_losses(library):
    await library.add({"leave.md": LEAVE, **FILLER})
    await library.add({"pay.md": SALARIES}, "hr", audience=HR)
    machines = [await library.open(data_dir=library.root / name) for name in "ab"]
    await asyncio.gather(machines[0].reindex("docs"), machines[1].reindex("hr"))
    await library.add({"office.md": OFFICE}, audience=HR)
    await asyncio.gather(*(machine.reindex() for machine in machines))
    for machine in machines:
        await machine.prepare()
        await assert_as_if_rebuilt(library, machine)
    first, second = machines
    library.embedded()

    shutil.rmtree(library.root / "a")
    assert (await sources_of(first, "annual leave", channel="CHR"))[0] == "leave.md"
    assert "by words is catching up" in work_in_hand(await first.status())[0]
    assert not (library.root / "a").exists(), "A search only reads."

    for collection in await library.collections():
        library.chroma().delete_collection(collection.name)
    assert (await sources_of(second, "annual leave", channel="CHR"))[0] == "leave.md"

    ((await second.index()).keywords.index.folder / "meta.json").write_text("damaged")
    for machine in machines:
        await machine.start()
        await machine.close()
        await machine.prepare()
        await assert_as_if_rebuilt(library, machine)
        assert work_in_hand(await machine.status()) == []
    assert set(library.embedded()) == {"annual leave"}


async def test_indexes_that_are_ahead_of_a_restored_database_are_built_again(library):
    knowledge = await library.indexed({"leave.md": LEAVE, "office.md": OFFICE})
    await library.db.execute(
        """DELETE FROM knowledge_documents WHERE name = 'office.md';
           DELETE FROM knowledge_log WHERE NOT present;
           UPDATE knowledge_collections SET position = (SELECT max(position) FROM knowledge_log)"""
    )

    await knowledge.prepare()

    await assert_as_if_rebuilt(library, knowledge)


async def test_a_search_finds_the_new_text_while_both_indexes_have_the_old(library, monkeypatch):
    monkeypatch.setattr(candidates, "RECENT", 0)
    source = await library.add({"leave.md": LEAVE, **FILLER})
    knowledge = await library.open()
    await knowledge.reindex()
    new = passages_of(readers.read("leave.md", LEAVE.replace("15", "20").encode()), None)

    record = Record("leave.md", "leave.md", title="Leave")
    await documents.write(library.db, source.id, [Revision(record, new)])

    assert (
        "20 days" in (await knowledge.search("annual leave", Scope(members=True))).passages[0].text
    )


async def test_chroma_gets_the_token_the_tenant_and_the_database(library):
    import chromadb
    from aiohttp import request as send

    client = library.chroma()
    admin = chromadb.AdminClient(client.get_settings())
    admin.create_tenant("company")
    admin.create_database("vouch", "company")

    async def gate(request):
        if request.headers.get("Authorization") != "Bearer secret":
            return web.Response(status=401)
        assert request.headers["X-Chroma-Token"] == "secret"
        url, body = library.chroma_url + request.path_qs, await request.read()
        json = {"Content-Type": "application/json"}
        async with send(request.method, url, data=body, headers=json) as reply:
            return web.Response(status=reply.status, body=await reply.read(), headers=json)

    async with RawTestServer(gate) as proxy:
        settings = {
            "chroma_url": f"http://127.0.0.1:{proxy.port}",
            "chroma_tenant": "company",
            "chroma_database": "vouch",
        }
        await library.indexed({"leave.md": LEAVE}, chroma_token="secret", **settings)
        for wrong in {"chroma_token": "other"}, {"chroma_token": "secret", "chroma_tenant": "none"}:
            with pytest.raises(ChromaUnavailable, match="CHROMA_TOKEN, CHROMA_TENANT"):
                await (await library.open(**settings | wrong)).check()

    assert await library.collections() == []
    client.set_tenant("company", "vouch")
    assert [collection.count() for collection in client.list_collections()] == [1]
