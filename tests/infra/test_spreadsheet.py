import pytest
from hypothesis import given
from hypothesis import strategies as st

from infra.readers.spreadsheet import MalformedTable, numbered_rows, original_cell, safe_cell


@pytest.mark.parametrize("text", ["=1+1", " @x", "+1", "-a", "\tx", "007", "1E5", "3/4", "MARCH1"])
def test_what_a_spreadsheet_would_interpret_is_marked(text):
    assert safe_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "annual leave", "연차", "401(k)", "a=b"])
def test_ordinary_text_is_left_alone(text):
    assert safe_cell(text) == text


@given(st.text("'=+a1 \t", max_size=5))
def test_marking_can_be_undone(text):
    assert original_cell(safe_cell(text)) == text


def test_rows_know_their_line():
    rows = numbered_rows('sep=;\na;"b\nc"\nd;5" disk')
    assert list(rows) == [(1, []), (2, ["a", "b\nc"]), (4, ["d", '5" disk'])]


def test_an_open_quote_is_an_error_and_not_a_long_cell():
    with pytest.raises(MalformedTable, match="Line 2: a quotation mark"):
        list(numbered_rows('a,b\nc,"d\ne,f\n'))
