import json

import pytest

from infra.errors import VouchError
from infra.knowledge.search.evaluation import Question, evaluate, load_questions
from infra.knowledge.types import Findings, Passage

RECORDS = [
    {"question": "연차는 며칠인가요?", "source": "휴가.md", "evidence": "15일", "corpus": "hr"},
    {"question": "who won the game", "source": None, "evidence": None},
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("cp949"),
        LINES.replace("null", '""').replace('"question"', '"Question"').encode(),
        json.dumps(RECORDS, indent=2).encode(),
    ],
    ids=["clean", "windows", "utf-16", "cp949", "retyped", "array"],
)
def test_questions_read_the_same_however_they_were_saved(tmp_path, data):
    (tmp_path / "q.jsonl").write_bytes(data)

    assert load_questions(tmp_path / "q.jsonl") == [Question(**record) for record in RECORDS]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"question": "cut off', "not valid JSON"),
        ('"only text"', "not a JSON object"),
        ('{"source": null}', '"question" is missing'),
        ('{"question": "q"}', '"source" and "evidence" are missing'),
        ('{"question": "q", "source": 3}', '"source" must be text'),
        ('{"question": "q", "source": null, "earlier": "hi"}', '"earlier" must be a list'),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, problem):
    (tmp_path / "q.jsonl").write_text(f"{LINES}\n{line}\n{LINES}", "utf-8")

    with pytest.raises(VouchError, match=f"line 4: .*{problem}"):
        load_questions(tmp_path / "q.jsonl")


def test_a_missing_or_empty_file_is_refused(tmp_path):
    with pytest.raises(VouchError, match="cannot be read"):
        load_questions(tmp_path / "q.jsonl")
    (tmp_path / "q.jsonl").touch()
    with pytest.raises(VouchError, match="no questions"):
        load_questions(tmp_path / "q.jsonl")


class FixedSearcher:
    async def search(self, query, scope, limit=4):
        passages = [
            Passage(
                id="1", source=f"hr/{n}.md", title="", place="", link=None, text=text, score=1 / n
            )
            for n, text in enumerate(["One.", "The **second**\n[one](x).", "3", "4", "Five."], 1)
        ]
        return Findings(passages=passages, answerable=query.startswith("yes"))


async def test_the_measures_and_the_misses():
    questions = [
        Question(question="yes, first", source="1.md"),
        Question(question="no, second", source="pages\\hr\\2.md", evidence="the second one"),
        Question(question="yes, fifth", source="5.md", evidence="five"),
        Question(question="yes, elsewhere", source="11.md", evidence="one"),
        Question(question="yes, wrongly"),
        Question(question="no, rightly"),
    ]

    result = await evaluate(FixedSearcher(), questions)

    assert (result.questions, result.answerable, result.recall) == (6, 4, 0.5)
    assert result.mrr == pytest.approx((1 + 1 / 2 + 1 / 5) / 4)
    assert result.balanced_accuracy == (3 / 4 + 1 / 2) / 2
    assert [(miss.question, miss.problem) for miss in result.misses] == [
        ("no, second", "wrongly unanswerable"),
        ("yes, fifth", "not found"),
        ("yes, elsewhere", "not found"),
        ("yes, wrongly", "wrongly answerable"),
    ]
