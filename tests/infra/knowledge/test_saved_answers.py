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
from infra.knowledge.search.reading import Documents
from infra.knowledge.sources.source_store import list_sources
from infra.knowledge.types import EVERYONE, Audience, Scope
from infra.text.same_question import same_question
from tests.support.knowledge import LEAVE, sources_of

QUESTION = "Where do I park my bike?"
DANA = {"author_id": "U1", "author_name": "Dana Kim"}


async def save(db, answer="In the basement.", audience=EVERYONE, **more):
    return await save_answer(
        db, question=QUESTION, answer=answer, audience=audience, **DANA, **more
    )


async def test_the_next_person_gets_it_cited_and_a_reindex_keeps_it(library):
    knowledge = await library.indexed({"leave.md": LEAVE}, embeddings="local")
    await knowledge.prepare()
    saved = await save(library.db)

    for asked in QUESTION, "where can i park a bike", "bike parking?":
        findings = await knowledge.search(asked, Scope(members=True))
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

    (passage,) = (await knowledge.search("bike", Scope(members=True, channel="C1"))).passages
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


async def test_it_settles_its_own_wordings_for_its_own_audience(db):
    other, documents, here = (
        "Is there a bicycle rack?",
        Documents(db),
        Scope(members=True, channel="C1"),
    )
    saved = await save(db, audience=Audience(channels=("C1",)), wordings=[other, " "])
    await correct_answer(db, saved.id, answer="On the roof.", **DANA)

    for asked in "hi, where do i park my bike", other:
        [passage] = await documents.saved_for(asked, here)
        assert (passage.place, passage.body) == (QUESTION, "On the roof.")
    assert await documents.saved_for("When do I park my bike?", here) == []
    assert await documents.saved_for(QUESTION, Scope(members=True, channel="C2")) == []


async def test_an_answer_to_another_question_is_found_but_behind_the_policy(library):
    knowledge = await library.indexed({"leave.md": LEAVE}, embeddings="local")
    interns = "How much annual leave do interns get?"
    saved = await save_answer(
        library.db, question=interns, answer="10 days.", audience=EVERYONE, **DANA
    )

    found = await sources_of(knowledge, "How much annual leave do I get?")

    assert found == ["leave.md", f"saved-answer-{saved.id}"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("What is the guest wifi password?", "Hi, what's our guest Wi-Fi password please", True),
        ("Where is the office in Seoul?", "In Seoul, where is the office?", True),
        ("Can we expense taxis?", "could I expense a taxi", True),
        ("주차 등록은 어디서 하나요?", "혹시 주차 등록 어디서 하나요", True),
        ("Where is the office?", "When is the office?", False),
        ("Can interns get a card?", "Can I get a card?", False),
        ("Can interns get a card?", "Can internationals get a card?", False),
        ("Can I expense it?", "Can't I expense it?", False),
        ("Is there a bus from Seoul to Busan?", "Is there a bus from Busan to Seoul?", False),
        ("Do we use C++?", "Do we use C#?", False),
        ("Is 1.5 allowed?", "Is 5.1 allowed?", False),
        ("사무실은 언제 열어요?", "사무실은 어디 열어요?", False),
        ("?", "!", False),
    ],
)
def test_only_case_word_order_and_filler_may_differ(one, other, same):
    assert same_question(one, other) is same_question(other, one) is same
