from datetime import UTC

import pytest

from infra.errors import VouchError
from infra.knowledge.saved_answers import (
    UnknownAnswer,
    correct_answer,
    list_answers,
    remove_answer,
    save_answer,
)
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.types import EVERYONE, Audience, Scope
from tests.support.knowledge import LEAVE, sources_of

QUESTION = "Where do I park my bike?"
DANA = {"author_id": "U1", "author_name": "Dana Kim"}


async def save(db, answer="In the basement.", audience=EVERYONE):
    return await save_answer(db, question=QUESTION, answer=answer, audience=audience, **DANA)


async def test_the_next_person_gets_it_cited_and_a_reindex_keeps_it(library):
    knowledge = await library.indexed({"leave.md": LEAVE}, embeddings="local")
    await knowledge.prepare()
    saved = await save(library.db)

    for asked in QUESTION, "where can i park a bike", "bike parking?":
        findings = await knowledge.search(asked, Scope())
        best = findings.passages[0]
        assert findings.answerable
        assert best.title == f"Saved answer by Dana Kim, {saved.saved_at.astimezone(UTC).date()}"
        assert (best.place, best.body) == (QUESTION, "In the basement.")
        await knowledge.reindex()
    assert [source.name for source in await list_sources(library.db)] == ["docs"]


async def test_it_does_not_wait_for_a_running_reindex(library):
    await library.add({"leave.md": LEAVE})
    knowledge = await library.open()
    found = []

    async def save_meanwhile(progress):
        if progress.stage == "storing":
            found.append(f"saved-answer-{(await save(library.db)).id}")
            assert await sources_of(knowledge, "bike") == found

    await knowledge.reindex(progress=save_meanwhile)

    assert await sources_of(knowledge, QUESTION) == [found[0], "leave.md"]


async def test_it_can_be_corrected_and_removed_and_keeps_its_audience(library):
    knowledge = await library.open()
    saved = await save(library.db, audience=Audience(channels=("C1",)))
    corrected = await correct_answer(
        library.db, saved.id, answer="On the\0 roof.", author_id="U2", author_name="Lee"
    )

    (passage,) = (await knowledge.search("bike", Scope(channel="C1"))).passages
    assert passage.body == "On the roof."
    assert "Lee" in passage.title
    assert await sources_of(knowledge, "bike", channel="C2") == []
    assert await list_answers(library.db) == [corrected]

    await remove_answer(library.db, saved.id)
    assert await sources_of(knowledge, "bike", channel="C1") == []
    with pytest.raises(UnknownAnswer):
        await remove_answer(library.db, saved.id)


async def test_an_empty_correction_is_refused_and_loses_nothing(db):
    saved = await save(db)

    with pytest.raises(VouchError, match="empty"):
        await correct_answer(db, saved.id, answer=" \n", **DANA)

    assert await list_answers(db) == [saved]
