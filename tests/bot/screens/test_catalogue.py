"""The catalogue against the source: nothing that Slack shows is left in English."""

import ast
import json
import re
from string import Formatter

from infra.errors import VouchError
from infra.knowledge.report import FileNote
from infra.readers.formats import why_unsupported
from infra.text import language_of
from infra.text.catalogue import catalogue, joined, mark, speaking, tr, translated, trn
from scripts.catalogue import errors, extracted, reaches_slack, sources

ENTRIES = {message.id: message for message in catalogue("ko") if message.id}


def forms(id):
    return [id] if isinstance(id, str) else id


def placeholders(sentence):
    return {(name, spec) for _, name, spec, _ in Formatter().parse(sentence) if name}


def test_the_catalogue_holds_the_sentences_of_the_source_and_no_others():
    used, held = ({(each.id, each.context) for each in c} for c in (extracted(), catalogue("ko")))
    assert used == held, "Run python -m scripts.catalogue"


def test_every_sentence_is_given_its_values_apart():
    raised = errors()
    for path in sources():
        takers = {"tr", "trn", "mark"} | (raised if reaches_slack(path) else set())
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            match call:
                case ast.Call(ast.Name(name), [ast.JoinedStr(), *_]):
                    assert name not in takers, f"{path}:{call.lineno} formats its sentence itself"
                case ast.Call(ast.Name(name), [ast.Constant(str(text)), *_], values):
                    given = {value.arg for value in values} | {"count" if name == "trn" else ""}
                    if name in takers and None not in given and (values or name != "mark"):
                        needed = {name for name, _ in placeholders(text)}
                        assert needed <= given, f"{path}:{call.lineno}"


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


def test_an_error_is_english_until_it_is_shown_and_peoples_words_are_kept():
    error = VouchError("No source is called {name}.", name="Approve")
    both = joined(" ", [str(error), "", "A server said {so}.", mark("None has been added yet.")])
    assert both == translated(both)
    assert both == "No source is called Approve. A server said {so}. None has been added yet."
    with speaking("ko"):
        assert translated(error) == "“Approve” 소스는 없습니다."
        assert translated(both) == (
            "“Approve” 소스는 없습니다. A server said {so}. 아직 추가된 소스가 없습니다."
        )
        assert [translated(each) for each in ("", joined(" ", []))] == ["", ""]


def test_a_stored_sentence_is_translated_for_a_later_reader():
    stored = FileNote(name="a", reason=why_unsupported("plan.pages")).model_dump_json()
    new = FileNote.model_validate_json(stored)
    old = FileNote.model_validate_json(json.dumps({"name": "a", "reason": new.reason}))
    with speaking("ko"):
        assert translated(new.reason) == "지원하지 않는 형식(.pages); .docx 형식으로 저장해 주세요"
        assert translated(old.reason) == "unsupported type (.pages); save it as .docx"
