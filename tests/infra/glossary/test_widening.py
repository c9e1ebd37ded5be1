import pytest

from infra.config.settings import Settings
from infra.glossary import csv_file, store, widening
from infra.glossary.glossary import Glossary
from infra.glossary.lexicon import Lexicon
from infra.glossary.merging import merged
from infra.glossary.similarity import Similarity
from infra.glossary.widening import WideningSearcher, widen
from infra.knowledge.types import Scope
from tests.support.glossary import RULES, SHEET, GroupEmbedder, RecordingSearcher, import_text

LEXICON = Lexicon(merged([], csv_file.parse(SHEET.encode()).rows, RULES))


@pytest.fixture
def similarity():
    return Similarity(GroupEmbedder(["annual leave", "yearly leave"]))


@pytest.mark.parametrize(
    ("question", "widened"),
    [
        ("how much pto? PTO!", "how much pto (annual leave)? PTO!"),
        ("P.T.O. rules", "P.T.O (annual leave). rules"),
        ("연차는 며칠?", "연차 (annual leave)는 며칠?"),
        ("PTO에서도 되나요", "PTO (annual leave)에서도 되나요"),
        ("재택 근무를 신청", "재택 근무 (telework)를 신청"),
        ("my anual leave", "my anual leave (annual leave)"),
        ("is yearly leave paid", "is yearly leave (annual leave) paid"),
        ("재택근뮤 신청", "재택근뮤 (telework) 신청"),
    ],
)
async def test_a_question_gains_the_standard_term(question, widened, similarity):
    assert await widen(question, LEXICON, similarity) == widened


@pytest.mark.parametrize(
    "question",
    [
        "is it on?",
        "a laptop",
        "from a to b",
        "paternity leave",
        "CTO",
        "annul leave",
        "annual leave or PTO",
        "C or C#",
    ],
)
async def test_a_question_with_nothing_to_add_is_left_alone(question, similarity):
    assert await widen(question, LEXICON, similarity) == question


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("when does blue-falcon ship", ["Blue Falcon"]),
        ("BlueFalconClient error", ["Blue Falcon"]),
        ("BLUE_FALCON_KEY", ["Blue Falcon"]),
        ("파랑매프로젝트의 일정", ["파랑매"]),
        ("a blue sky, PTO", []),
    ],
)
def test_internal_names_are_found_however_they_are_written(text, names):
    assert LEXICON.internal_names_in(text) == names


async def test_searches_follow_a_change_without_a_query_each(db, monkeypatch):
    checks = []
    version = store.version
    monkeypatch.setattr(store, "version", lambda db: checks.append(1) or version(db))
    monkeypatch.setattr(widening, "FOLLOW_SECONDS", 3_600)
    inner, scope = RecordingSearcher(), Scope(members=True, channel="C1")
    glossary = Glossary(Settings(), db, GroupEmbedder())
    searcher = WideningSearcher(inner, glossary)
    for _ in range(3):
        await searcher.search("PTO", scope, 7)
    assert (inner.searches, len(checks)) == ([("PTO", scope, 7)] * 3, 1)
    await import_text(db)
    monkeypatch.setattr(widening, "FOLLOW_SECONDS", 0)
    await searcher.search("PTO", scope)
    assert inner.searches[-1][0] == "PTO (annual leave)"
    assert await glossary.internal_names_in("blue falcon") == ["Blue Falcon"]
