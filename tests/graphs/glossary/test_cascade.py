import re

import pytest

from graphs.glossary.graph import build_cascade, standardise
from infra.config.settings import Settings
from infra.errors import VouchError
from infra.glossary import pending_store
from infra.glossary.glossary import Glossary
from infra.glossary.types import Candidate
from infra.knowledge.embedding.embedders import EmbedderUnavailable
from infra.knowledge.types import OUTSIDERS, Scope
from infra.llm.models import open_models
from tests.support.glossary import RULES, GroupEmbedder, RecordingSearcher, import_text
from tests.support.model.server import ModelServer, Status


@pytest.fixture
def embedder():
    return GroupEmbedder(
        ["annual leave", "yearly leave"], ["paid overtime", "unpaid overtime", "paid overtime 2"]
    )


@pytest.fixture
def documents():
    return RecordingSearcher("Hols are your days off.")


@pytest.fixture
async def cascade_with(db, embedder, documents):
    def build(**values):
        settings = Settings(**values)
        return build_cascade(Glossary(settings, db, embedder), documents, open_models(settings))

    await import_text(db)
    return build


@pytest.fixture
async def server():
    async with ModelServer() as server:
        yield server


def proposal(term, confidence=0.9, *, new_meaning=""):
    fields = {"is_new": bool(new_meaning), "meaning": new_meaning}
    return {"term": term, "confidence": confidence, **fields}


async def test_rules_settle_a_known_word_with_no_other_work(cascade_with, embedder, server):
    cascade = cascade_with(openai_base_url=server.url)
    for word in ("Annual-Leave", "ｐｔｏ", "연차를", "PTOs"):
        result = await standardise(cascade, word)
        found = (result.term, result.meaning, result.stage, result.confidence)
        assert found == ("annual leave", "Paid days off", "rules", 1)
    assert embedder.embedded == server.calls == []


async def test_similarity_settles_slips_and_paraphrases(cascade_with, embedder):
    cascade = cascade_with()
    for word in ("anual leave", "yearly leave"):
        result = await standardise(cascade, word)
        assert (result.term, result.stage) == ("annual leave", "similarity")
        assert 0.8 <= result.confidence < 1
    assert embedder.embedded.count("annual leave") == 1


@pytest.mark.parametrize("word", ["unpaid overtime", "paid overtime 2", "paternity leave", "CTO"])
async def test_a_lookalike_goes_to_a_person(cascade_with, db, word):
    result = await standardise(cascade_with(), word)
    [waiting] = await pending_store.pending(db)
    assert (result.term, result.stage) == (None, "person")
    assert (waiting.word, waiting.candidates) == (word, result.candidates)


async def test_spelling_still_works_without_the_embedder(cascade_with, embedder):
    async def fail(texts):
        raise EmbedderUnavailable("It cannot be downloaded.")

    embedder.encode = fail
    assert (await standardise(cascade_with(), "anual leave")).term == "annual leave"


async def test_what_an_admin_approves_becomes_a_rule(cascade_with, db):
    cascade = cascade_with()
    await standardise(cascade, "hols")
    [waiting] = await pending_store.pending(db)
    await pending_store.approve(db, waiting.id, "annual leave", RULES)
    result = await standardise(cascade, "Hols")
    assert (result.term, result.stage) == ("annual leave", "rules")


@pytest.mark.parametrize("word", ["PTO", "anual leave"])
async def test_a_term_against_newer_naming_rules_is_not_given(cascade_with, word):
    result = await standardise(cascade_with(term_pattern=re.compile(r"\S+")), word)
    assert (result.stage, result.candidates[0].term) == ("person", "annual leave")


async def test_the_model_is_told_its_errors_and_tries_again(cascade_with, server, documents):
    server.script("TermProposal", *map(proposal, ["holidays", "PTO", "annual leave"]))
    result = await standardise(cascade_with(openai_base_url=server.url), "hols")
    assert (result.term, result.meaning, result.stage) == ("annual leave", "Paid days off", "model")
    material = server.calls[-1].material
    assert material["passages"] == ["Hols are your days off."]
    assert material["rejected"] == [
        {"term": "holidays", "errors": ["the glossary has no such term"]},
        {"term": "PTO", "errors": ["the standard term for that is “annual leave”"]},
    ]
    assert documents.searches == [("hols", Scope(members=True, person=OUTSIDERS), 4)]


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        (proposal("holidays"), 3),
        (proposal("x" * 61, new_meaning="Too long"), 3),
        (proposal("annual leave", 90), 3),
        (proposal("annual leave", 0.5), 1),
        (proposal(None), 1),
        (Status(401), 1),
    ],
)
async def test_an_invalid_unsure_or_failing_model_leaves_it_to_a_person(
    cascade_with, server, reply, calls
):
    server.always("TermProposal", reply)
    result = await standardise(cascade_with(openai_base_url=server.url), "hols")
    assert (result.stage, len(server.calls)) == ("person", calls)


async def test_a_new_term_is_only_suggested(cascade_with, server):
    server.script("TermProposal", proposal("holidays", new_meaning="Days off"))
    result = await standardise(cascade_with(openai_base_url=server.url), "hols")
    suggestion = Candidate(term="holidays", meaning="Days off", confidence=0.9, is_new=True)
    assert (result.stage, result.candidates[0]) == ("person", suggestion)


@pytest.mark.parametrize("word", ["", " \0?", "x" * 101])
async def test_a_blank_or_overlong_word_is_refused(cascade_with, db, word):
    with pytest.raises(VouchError, match="word"):
        await standardise(cascade_with(), word)
    assert len(await pending_store.pending(db)) == 0
