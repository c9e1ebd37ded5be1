import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from infra.text.decoding import decode, decoded, looks_binary

KOREAN = ["연차", "휴가,15", "연차는 15일입니다.\n", "PTO는 연차", "똠방각하 회의록"]
WESTERN = ["café", "It’s €5", "Größe", "ação", "¿Qué?", "Ärzte"]
MARKED = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("encoding", [*MARKED, "cp949"])
def test_short_korean_text(encoding):
    assert [decode(text.encode(encoding)) for text in KOREAN] == KOREAN


@pytest.mark.parametrize("encoding", [*MARKED, "cp1252"])
def test_short_western_text(encoding):
    assert [decode(text.encode(encoding)) for text in WESTERN] == WESTERN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Отпуск составляет двадцать восемь календарных дней в году. " * 3, "cp1251"),
        ("有給休暇は毎年二十日まで取得することができます。" * 3, "cp932"),
        ("Yıllık izin süresi on dört gündür. Çalışanlar değişiklik için başvurur.", "cp1254"),
        ("The café’s staff get 25 days – ask first. It costs €5 a day.", "cp1252"),
        ("연차는 15일입니다. Ask first.\n", "utf-16-le"),
        ("연차는 15일입니다. Ask first.\n", "utf-16-be"),
    ],
)
def test_a_sentence_tells_its_encoding(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_the_first_accent_may_come_late():
    text = "plain line\n" * 20_000 + "연차 규정"
    assert decoded(text.encode()) == (text, True)
    assert (
        decoded(text.encode("cp949")) == (text, True) or not decoded(text.encode("cp949")).is_sure
    )


@pytest.mark.parametrize("rows", [3, 50])
def test_an_english_table_with_korean_names(rows):
    names = ["김민수", "이서연", "박지훈"]
    text = "".join(
        f"{names[row % 3]},Platform,user{row}@example.com,On call in the week of a release\n"
        for row in range(rows)
    )
    assert decode(text.encode("cp949")) == text


def test_a_stray_nul_does_not_make_it_utf_16():
    text = 'City,Limit,Note\nOslo,1800,"Breakfast, included{}"\nZürich,95.5,Café\nBern,120,None\n'
    assert decode(text.format("\0").encode()) == text.format("")


def test_nuls_line_ends_and_decomposed_hangul_are_cleaned():
    saved = unicodedata.normalize("NFD", "연차\0 규정\r\nLeave\rrules") + "\0" * 500
    assert decode(saved.encode()) == "연차 규정\nLeave\nrules"


def test_one_damaged_byte_does_not_garble_the_rest():
    assert decode("연차 규정 안내".encode()[:-1]) == "연차 규정 안\ufffd"


def test_a_declared_charset_counts_only_if_the_bytes_agree():
    assert decode("Łódź".encode("iso8859-2"), "iso-8859-2") == "Łódź"
    assert decode("연차".encode(), "euc-kr") == "연차"
    assert decode("연차".encode("cp949"), "utf-8") == "연차"
    assert decode("café".encode("cp1252"), "no-such-charset") == "café"


def test_binary_data_is_told_from_text():
    assert looks_binary(decode(bytes(range(256)) * 8))
    assert not looks_binary(decode(b"a page\x0cbreak"))


@given(st.binary(max_size=80))
def test_any_bytes_give_storable_text(data):
    assert b"\0" not in decode(data).encode()
