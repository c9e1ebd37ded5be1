"""Search with the real local model, on a handful of documents."""

import unicodedata

import numpy as np
import pytest

from infra import limits
from infra.knowledge.types import Scope
from tests.support.knowledge import sources_of

ENGLISH = {
    "leave.md": "# Leave policy\n\nEmployees get 15 days of annual leave each year. "
    "Up to five unused days carry over to the next year.",
    "expenses.md": "# Expenses\n\nSubmit receipts within 30 days. "
    "Meals on business trips are reimbursed up to $60 a day.",
    "office.md": "# Office\n\nThe office opens at 8 am. The guest Wi-Fi password is on the fridge.",
    "zephyr.md": "# Zephyr\n\nThe Zephyr project's launch code is 7741. Its owner is Mina Park.",
}
KOREAN = {
    "연차.md": "# 연차 규정\n\n직원은 매년 15일의 연차 휴가를 받습니다. "
    "사용하지 않은 연차는 5일까지 다음 해로 이월할 수 있습니다.",
    "경비.md": "# 경비 처리\n\n영수증은 30일 이내에 제출해야 합니다. "
    "출장 중 식비는 하루 6만 원까지 지원됩니다.",
    "재택.md": "# 재택근무\n\n재택근무는 주 2회까지 가능하며 팀장의 승인이 필요합니다.",
}
ANSWERS = {
    "How many days of annual leave do I get?": "leave.md",
    "can i carry over unused vacation": "leave.md",
    "and can I carry them over? How many days of annual leave do I get?": "leave.md",
    "how long do i have to submit my reciepts": "expenses.md",
    "What is the wifi password?": "office.md",
    "Who owns Zephyr?": "zephyr.md",
    "연차는 며칠인가요?": "연차.md",
    "남은 연차 이월 돼?": "연차.md",
    unicodedata.normalize("NFD", "출장 식비 한도가 얼마예요?"): "경비.md",
    "재택 근무는 일주일에 몇 번 가능한가요?": "재택.md",
}
UNANSWERED = [
    "Which harbour hosts the 2031 regatta?",
    "What is the dress code?",
    "is there parking at the office",
    "I was walking along the river and wondering whether the Romans ever reached Norway. " * 5,
    "what is it",
    "🙂",
    " \0",
    "오늘 서울 날씨 어때요?",
    "김치찌개는 어떻게 만들어야 합니까?",
    "육아 휴직은 며칠까지 사용할 수 있습니까?",
    "할 수 있습니까?",
    "가" * limits.QUESTION_LENGTH,
]


@pytest.mark.parametrize("files", [ENGLISH | KOREAN, ["leave.md"], ["연차.md"]], ids=len)
async def test_the_verdict_holds_on_tiny_corpora_in_both_languages(library, files):
    documents = {name: (ENGLISH | KOREAN)[name] for name in files}
    knowledge = await library.indexed(documents, embeddings="local")
    expected = dict.fromkeys(UNANSWERED) | {
        question: source if source in files else None for question, source in ANSWERS.items()
    }

    actual = {}
    for question in expected:
        findings = await knowledge.search(question, Scope(members=True))
        actual[question] = findings.passages[0].source if findings.answerable else None

    assert actual == expected


async def test_near_duplicates_leave_room_for_other_passages(library):
    text = ENGLISH["leave.md"] + " Ask your manager well ahead, and put the days in the calendar."
    copies = {f"copy {n}.md": f"{text} Revision {n}." for n in range(40)}
    others = {name: ENGLISH[name] for name in ("expenses.md", "office.md", "zephyr.md")}
    knowledge = await library.indexed(copies | others, embeddings="local")

    first, *rest = await sources_of(knowledge, "annual leave")

    assert first in copies
    assert sorted(rest) == sorted(others)


async def test_a_row_is_found_with_its_header(library):
    rows = "".join(f"Part {n},SKU-{n:04},{n * 3}\n" for n in range(300))
    knowledge = await library.indexed({"parts.csv": f"Name,Code,Stock\n{rows}"}, embeddings="local")

    best = (await knowledge.search("stock of SKU-0271", Scope(members=True))).passages[0]

    assert best.body.startswith("| Name | Code | Stock |")
    assert "| SKU-0271 | 813 |" in best.body


async def test_a_reranker_changes_the_scores_of_the_languages_that_it_reads(library):
    plain = await library.indexed(ENGLISH | KOREAN, embeddings="local")
    reranking = await library.open(
        embeddings="local", reranker="cross-encoder/ms-marco-MiniLM-L6-v2"
    )

    before, after = [
        await k.search("Who owns Zephyr?", Scope(members=True), 2) for k in (plain, reranking)
    ]

    assert [len(after.passages), after.passages[0].source] == [2, "zephyr.md"]
    assert after.passages[0].score > before.passages[0].score
    assert after.passages[1].score < before.passages[1].score
    korean = [await k.search("연차 이월", Scope(members=True), 1) for k in (plain, reranking)]
    assert korean[0] == korean[1]


async def test_with_the_multilingual_embedder_korean_finds_english(library):
    files = ENGLISH | {"재택.md": KOREAN["재택.md"]}
    knowledge = await library.indexed(files, embeddings="multilingual")

    across = await knowledge.search("사무실은 몇 시에 문을 여나요?", Scope(members=True))

    assert (across.passages[0].source, across.answerable) == ("office.md", True)
    assert (await sources_of(knowledge, "재택근무 승인은 누가 해?"))[0] == "재택.md"
    assert not (
        await knowledge.search("김치찌개는 어떻게 만들어야 합니까?", Scope(members=True))
    ).answerable


async def test_embed_gives_unit_vectors_that_are_close_for_close_meanings(library):
    knowledge = await library.open(embeddings="local")

    vectors = await knowledge.embed(["vacation", "holiday", "compiler"])

    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.2
    assert library.embedded() == []
