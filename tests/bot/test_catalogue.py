"""The catalogue against the source: nothing that Slack shows is left in English."""

import ast
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from string import Formatter

import pytest

from infra.text import language_of
from infra.text.catalogue import catalogue, retell, speaking, tr, trn

ROOT = Path(__file__).parents[2]
MARKERS = {"tr": 1, "mark": 1, "trn": 2}
# Every sentence here is marked, unless it is raised.
DRAWN = ("bot/views", "bot/listeners", "bot/changes", "bot/commands", "bot/home")
# Sentences here stay English until `retell` recognises them.
RETOLD = (
    "bot/jobs",
    "bot/policy/language.py",
    "bot/policy/roles.py",
    "bot/slack/files.py",
    "bot/turns",
    "infra/approvals",
    "infra/conversations",
    "infra/glossary",
    "infra/knowledge",
    "infra/llm/failures.py",
    "infra/readers",
    "infra/sandbox/runner.py",
    "infra/sandbox/tool.py",
    "infra/text/spreadsheet.py",
    "infra/tools",
)
NOT_SHOWN = [
    line
    for line in (Path(__file__).parent / "not_shown.txt").read_text("utf-8").splitlines()
    if line and not line.startswith("#")
]
PROSE = re.compile(r"(?<![\w/.<=-])[A-Za-z][a-z']*,? [a-z]{2,}|\b[a-z]{2,} [a-zA-Z]+\b")
LABEL = re.compile(r"(^|[*_ ])[A-Z][a-z]{2,}\b|(^| )[a-z]{2,}[,.:]? | [a-z]{2,}\b")
SQL = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|WHERE|ORDER BY|ANALYZE|LOCK|SET|AND)\b|%s|%\(")
ENTRIES = {message.id: message for message in catalogue("ko") if message.id}


def forms(id):
    return [id] if isinstance(id, str) else id


def placeholders(sentence):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(sentence) if name}


def words(sentence):
    """What an f-string and the sentence that it makes have in common."""
    return " ".join(re.findall(r"[A-Za-z]+", re.sub(r"\{.*?\}", " ", sentence)))


def is_unread(node):
    """Docstrings, types, patterns, logs and assertions, which no member reads."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Assert() | ast.Subscript(ast.Name("Literal")):
            return True
        case ast.Call(function):
            return ast.unparse(function).startswith(("re.", "log.", "audit.", "TypeVar"))
    return False


def literals(node, is_raised=False):
    """Each text under the node, with how it is used: marked, a whole error, raised or bare."""
    match node:
        case _ if is_unread(node):
            return
        case ast.Call(ast.Name(name), given) if name in MARKERS and isinstance(
            given[0], ast.Constant
        ):
            texts = tuple(each.value for each in given[: MARKERS[name]])
            yield "marked", texts if name == "trn" else texts[0], node
            children = [*given[MARKERS[name] :], *node.keywords]
        case ast.Call(ast.Name("trc"), [ast.Constant(context), ast.Constant(text)]):
            assert catalogue("ko").get(text, context), text
            children = []
        case ast.Raise(ast.Call(args=[ast.Constant(str(text))])):
            yield "error", text, node
            children = []
        case ast.Constant(str(text)):
            yield "raised" if is_raised else "bare", text, node
            children = []
        case ast.JoinedStr(parts):
            text = "".join(each.value if isinstance(each, ast.Constant) else "{}" for each in parts)
            yield "raised" if is_raised else "bare", text, node
            children = [each.value for each in parts if isinstance(each, ast.FormattedValue)]
        case _:
            children = ast.iter_child_nodes(node)
            is_refusal = isinstance(node, ast.Call) and "refusal" in ast.unparse(node.func).lower()
            is_raised = is_raised or is_refusal or isinstance(node, ast.Raise)
    for child in children:
        yield from literals(child, is_raised)


@cache
def source():
    return [
        (path.relative_to(ROOT).as_posix(), *found)
        for package in ("bot", "graphs", "infra")
        for path in sorted((ROOT / package).rglob("*.py"))
        for found in literals(ast.parse(path.read_text("utf-8")))
    ]


def test_every_marked_sentence_is_translated_and_given_its_values():
    marked = [(text, node) for _, use, text, node in source() if use == "marked"]
    assert [text for text, _ in marked if text not in ENTRIES] == []
    for text, call in marked:
        given = {keyword.arg for keyword in call.keywords}
        if call.func.id != "mark" and None not in given:
            needed = {name for form in forms(text) for name, _ in placeholders(form)}
            assert needed <= given | ({"count"} if call.func.id == "trn" else set()), text


def test_no_sentence_strays_from_the_catalogue():
    known = {words(form) for id in ENTRIES for form in forms(id)}
    strays = []
    for path, use, text, node in source():
        if use == "marked" or not path.startswith(DRAWN + RETOLD) or SQL.search(text):
            continue
        if any(fnmatchcase(each, line) for each in (path, text) for line in NOT_SHOWN):
            continue
        if path.startswith(DRAWN) and use == "bare":
            is_stray = LABEL.search(text)
        else:
            is_prose = use == "error" or PROSE.search(text.replace("{}", "x"))
            is_stray = is_prose and words(text) not in known
        if is_stray:
            strays.append(f"{path}:{node.lineno}: {text}")
    assert strays == []


def test_the_catalogue_holds_nothing_that_is_unused():
    used = {words(form) for _, _, text, _ in source() for form in forms(text)}
    unused = [id for id in ENTRIES if not any(words(forms(id)[-1]) in each for each in used)]
    assert unused == []


def test_each_translation_is_korean_takes_the_same_values_and_suits_any_name():
    for id, message in ENTRIES.items():
        [korean] = forms(message.string)
        assert language_of(re.sub(r"[ -~]", "", korean)) == "ko", id
        assert placeholders(korean) == placeholders(forms(id)[-1]), id
        assert not re.search(
            r"\}[”*`)]*(은|는|이|가|을|를|과|와|으로|로)|\((는|를|가|과|으)\)", korean
        ), id


def test_plurals_follow_the_language():
    sentences = ("{count:,} document, for {audience}.", "{count:,} documents, for {audience}.")
    assert trn(*sentences, 1, audience="HR") == "1 document, for HR."
    assert trn(*sentences, 1_200, audience="HR") == "1,200 documents, for HR."
    with speaking("ko"):
        assert trn(*sentences, 1, audience="{HR}") == "문서 1개, 공개 범위: {HR}."
    assert tr("Approve") == "Approve"


@pytest.mark.parametrize(
    ("english", "korean"),
    [
        (
            "No source is called Approve. The sources are hr, wiki.",
            "“Approve” 소스는 없습니다. 등록된 소스: hr, wiki.",
        ),
        (
            "Nothing was imported.\nLine 3: the term is empty.",
            "아무것도 가져오지 않았습니다.\n3행: 용어가 비어 있음.",
        ),
        (
            "unsupported type (.pages); save it as .docx",
            "지원하지 않는 형식(.pages); .docx 형식으로 저장해 주세요",
        ),
        (
            "A server said so. The search service is busy.",
            "A server said so. 검색 서비스가 혼잡합니다.",
        ),
        ("Page layout", "Page layout"),
        ("", ""),
    ],
)
def test_finished_english_is_retold_and_peoples_words_are_kept(english, korean):
    assert retell(english) == english
    with speaking("ko"):
        assert retell(english) == korean
