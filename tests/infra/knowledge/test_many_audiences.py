"""However audiences divide the index, a search finds what its own would find if it stood alone."""

import pytest
from chromadb.api.models.Collection import Collection

from infra.knowledge.indexing.derived.keyword_snapshot import Visible
from infra.knowledge.search import nearest
from infra.knowledge.search.candidates import reach_of
from infra.knowledge.types import EVERYONE, Audience, Scope
from tests.support.knowledge import LEAVE, OFFICE, SALARIES, sources_of

HR = Audience(channels=("CHR",))

pytestmark = pytest.mark.usefixtures("read_in_process")


def sections(text, count):
    return "".join(f"## Part {n}\n\n{text} {n}\n\n" for n in range(count))


def forget_keywords(monkeypatch):
    monkeypatch.setattr(Visible, "best", lambda *_: [])


async def test_all_audiences_share_one_collection_and_small_ones_do_without_it(
    library, monkeypatch
):
    for n in range(12):
        audience = Audience(channels=(f"C{n % 2}", f"CTEAM{n}"))
        await library.add({f"{n}.md": f"Our code word is w{n}x."}, f"team{n}", audience=audience)
    knowledge = await library.open()
    await knowledge.reindex()
    assert len(await library.collections()) == 1
    forget_keywords(monkeypatch)
    monkeypatch.delattr(Collection, "query")

    found = await knowledge.search("code word w4x", Scope(members=True, channel="C0"), 12)

    assert found.passages[0].source == "4.md"
    assert {each.source for each in found.passages} == {f"{n}.md" for n in range(0, 12, 2)}


async def test_a_small_audience_is_scored_as_it_is_now(library, monkeypatch):
    await library.add({"pay.md": SALARIES}, "hr", audience=HR)
    knowledge = await library.indexed({"filler.md": sections("Machine", 60)})
    forget_keywords(monkeypatch)
    assert (await sources_of(knowledge, "salary band", channel="CHR"))[0] == "pay.md"

    library.write({"pay.md": OFFICE}, "hr")
    await knowledge.reindex()

    assert (await sources_of(knowledge, "office opens", channel="CHR"))[0] == "pay.md"


@pytest.mark.parametrize("most_exact", [0, 20_000])
@pytest.mark.parametrize("hidden_by", ["audience", "withholding"])
async def test_hidden_passages_that_are_nearer_crowd_out_nothing(
    library, monkeypatch, most_exact, hidden_by
):
    monkeypatch.setattr(nearest, "MOST_EXACT", most_exact)
    hr = {"pay.md": sections("annual leave", 150)}
    source = await library.add(hr, "hr", audience=HR if hidden_by == "audience" else EVERYONE)
    knowledge = await library.indexed({"leave.md": LEAVE, "filler.md": sections("Machine", 100)})
    if hidden_by == "withholding":
        query = "UPDATE knowledge_sources SET withheld_from = now() WHERE id = %s"
        await library.db.execute(query, [source.id])
    reach = await reach_of(library.db, Scope(members=True), knowledge.embedder.name)
    keywords = (await knowledge.index()).keywords.index.snapshot()

    assert len(Visible(keywords, reach.audiences, reach.withheld).best({"annual"}, 5)) == 1
    forget_keywords(monkeypatch)
    assert (await sources_of(knowledge, "annual leave"))[0] == "leave.md"


async def test_hidden_passages_do_not_count_among_the_keywords(library):
    await library.add({"pay.md": SALARIES + " 연차 휴가"}, "hr", audience=HR)
    await library.add(
        {"plan.md": sections("salary merger 연차", 5)}, "board", audience=Audience(channels=("CB",))
    )
    knowledge = await library.indexed({"leave.md": LEAVE + " It leaves your salary alone."})
    reach = await reach_of(library.db, Scope(members=True, channel="CHR"), knowledge.embedder.name)

    visible = Visible((await knowledge.index()).keywords.index.snapshot(), reach.audiences, [])

    assert visible.passages == 2
    counts = {"salari": 2, "merger": 0, "연차": 1, "^연": 1}
    assert visible.frequencies("terms", counts) == counts
    assert visible.frequencies("words", ["merger", "band"]) == {"merger": 0, "band": 1}


async def test_a_change_of_rights_moves_no_vector_and_rewrites_no_passage(library, monkeypatch):
    knowledge = await library.indexed({"pay.md": SALARIES, "filler.md": sections("Machine", 30)})
    rows = "SELECT ctid::text FROM knowledge_passages ORDER BY id"
    before = await library.db.values(rows)
    for write in "upsert", "delete":
        monkeypatch.delattr(Collection, write)

    await library.add({}, audience=HR)
    await knowledge.prepare()

    assert await library.db.values(rows) == before
    assert await sources_of(knowledge, "salary band") == []
    monkeypatch.setattr(nearest.NearestSearch, "find", _nothing_near)
    assert await sources_of(knowledge, "salary band", channel="CHR") == ["pay.md"]


async def _nothing_near(*_):
    return nearest.Nearest([])
