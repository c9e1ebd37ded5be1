import csv
import io

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from infra import limits
from infra.errors import VouchError
from infra.glossary import csv_file
from infra.glossary.merging import merged
from infra.glossary.spelling import key_of, tidy
from infra.glossary.types import Entry
from tests.support.glossary import RULES

LEAVE = Entry(term="연차", meaning="Days off, paid", aliases=("PTO", "휴가"), internal=True)


def entries_of(data):
    return merged([], csv_file.parse(data).rows, RULES)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp949", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'term,meaning,aliases,internal\n연차,"Days off, paid",PTO; 휴가,yes',
        "Our terms;;;\r\n\r\nInternal name;Term;Definition;Synonyms\r\n"
        "TRUE; 연차 ;Days off, paid;PTO|휴가\r\n",
        "용어\n표준 용어\t뜻\t동의어\t내부\t\n연차\tDays off, paid\tPTO, 휴가\t예\t\n\t\t\t\t\n",
        "sep=;\nterm;meaning;Alias 1;Alias 2;internal\n연차;Days off, paid;PTO;휴가;1",
        'term,meaning,alias,internal\n연차,"Days off,\npaid",PTO,y\n연차,,휴가,',
    ],
)
def test_a_sheet_reads_alike_however_it_was_saved(text, encoding):
    assert entries_of(text.encode(encoding)) == [LEAVE]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (",No term,,", "Line 2: the term is empty"),
        ("a,,,maybe", "Line 2: write yes or no"),
        ("a,one, two,b,no", "Line 2: it has more cells"),
        ('a,"two\nlines",x,\nb,,X,', "Line 4: “X” already stands for “a” on line 2"),
        ("a,one,,\nA,two,,", "Line 3: the term has another meaning on line 2"),
        ('a,"open,,\nb,,,', "Line 2: a quotation mark"),
        ("?!,,,", "Line 2: a term needs a letter"),
        ("a,,?,", "Line 2: the alias “\\?” needs a letter"),
        ("a" * 61, "Line 2: a term has at most 60"),
        (f"a,,{'b' * 101},", "Line 2: an alias has at most 100"),
        (",x,,\n" * 12, "And 2 more"),
    ],
)
def test_an_error_names_its_line(rows, problem):
    with pytest.raises(VouchError, match=problem):
        entries_of(f"term,meaning,aliases,internal\n{rows}".encode())


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "headed “term”"),
        (b"a,b\nc,d", "headed “term”"),
        (b"PK\x03\x04", "Save As"),
        ("term\n연차\n휴가 규정".encode() + b"\x92s", "encoding"),
    ],
)
def test_another_kind_of_file_is_refused(data, problem):
    with pytest.raises(VouchError, match=problem):
        csv_file.parse(data)


@pytest.mark.parametrize("limit", ["GLOSSARY_BYTES", "GLOSSARY_TERMS"])
def test_a_sheet_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(VouchError, match="at most"):
        entries_of(b"term\na\nb\nc")


@pytest.mark.parametrize("row", ["leave,pto", "PTO,"])
def test_an_alias_is_not_taken_from_another_term(row):
    with pytest.raises(VouchError, match=r"Line 2: .* already stands for “연차”"):
        merged([LEAVE], csv_file.parse(f"term,aliases\n{row}".encode()).rows, RULES)


def test_signs_that_carry_meaning_keep_terms_apart():
    terms = ["TA", "T&A", "C", "C++", "C#"]
    assert [entry.term for entry in entries_of("\n".join(["term", *terms]).encode())] == terms


def test_columns_that_are_not_read_are_named():
    assert csv_file.parse(b"term,Owner\na,Kim").warning.endswith(": Owner.")
    assert "encoding" in csv_file.parse("term\nGröße".encode("cp1252")).warning


def test_exported_text_stays_text():
    data = csv_file.export([Entry(term="007", meaning="=1+1", aliases=("@here", "b"))])
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))
    assert rows[1] == ["'007", "'=1+1", "'@here; b", "no"]


@given(*[st.text("a1연'\"=+-,;| \t", max_size=6).map(tidy)] * 2, st.booleans())
def test_an_export_imports_as_it_was(term, meaning, internal):
    assume(key_of(term))
    entries = [Entry(term=term, meaning=meaning, aliases=("-x", "y"), internal=internal)]
    assert entries_of(csv_file.export(entries)) == entries
