import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyloom import StoryloomWarning
from storyloom.export.fonts import FontSet, wrap


@given(st.text("ab 雪\n"), st.integers(1, 12))
def test_wrapping_drops_nothing_and_fits(text, width):
    lines = wrap(text, width, len)
    assert all(len(line) <= width for line in lines)
    assert "".join("".join(lines).split()) == "".join(text.split())


def test_only_missing_glyphs_are_named():
    with pytest.warns(StoryloomWarning, match="no glyph for 雪, so .* --font"):
        FontSet(["Zoë", "Χιόνι снег 雪"])
