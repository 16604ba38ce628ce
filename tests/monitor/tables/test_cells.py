from hypothesis import given
from hypothesis import strategies as st

from spectrawatch.tables.cells import as_text, from_text


@given(st.text("'=+-@ \t\ra1ж"))
def test_any_text_is_no_formula_and_reads_back(text):
    cell = as_text(text)
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert from_text(cell) == text
