"""Chooses fonts, and wraps text into lines."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import font_source_sans_pro
from fontTools.ttLib import TTFont
from PIL import ImageFont

from storyloom.errors import StoryloomError, first_line, listed, warn

REGULAR = Path(font_source_sans_pro.font_files_ttf["SourceSansPro"])
BOLD = Path(font_source_sans_pro.font_files_ttf["SourceSansProSemibold"])
_sized = cache(ImageFont.FreeTypeFont)


class FontSet:
    """Chooses the user's font or the bundled one for each text, whichever lacks fewer glyphs."""

    def __init__(self, texts: Sequence[str], font: Path | None = None) -> None:
        self._user_fonts = [font] if font else []
        missing = (char for text in texts for char in _missing(text, self.font_for(text)))
        if glyphs := dict.fromkeys(missing):
            warn(
                f"The font has no glyph for {listed(glyphs, 40)}, so a mark stands in for each. "
                "Give `storyloom export` a font that has them, with --font FILE."
            )
        if any(map(_needs_shaping, "".join(texts))):
            warn("Right-to-left and joined scripts may be set wrongly. An .html export sets them.")

    def font_for(self, text: str, bold: bool = False) -> Path:
        fonts = [*self._user_fonts, BOLD if bold else REGULAR]
        return min(fonts, key=lambda font: len(_missing(text, font)))

    def pillow(self, text: str, size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
        return _sized(self.font_for(text, bold), size)


def marked(text: str, font: Path) -> str:
    """Replaces each character that `font` lacks with a visible placeholder."""
    mark = "\u25a1" if ord("\u25a1") in _glyphs(font) else "?"
    return text.translate(dict.fromkeys(map(ord, _missing(text, font)), mark))


def _missing(text: str, font: Path) -> list[str]:
    glyphs = _glyphs(font)
    return [char for char in text if ord(char) not in glyphs and not char.isspace()]


def _needs_shaping(char: str) -> bool:
    return unicodedata.bidirectional(char) in ("R", "AL") or "\u0900" <= char <= "\u0dff"


@cache
def _glyphs(font: Path) -> frozenset[int]:
    try:
        _sized(font, 12)
        with TTFont(font, fontNumber=0, lazy=True) as face:
            return frozenset(face.getBestCmap())
    except Exception as error:  # a damaged font can fail in any way
        why = first_line(error) if font.is_file() else "there is no such file"
        raise StoryloomError(
            f"Cannot use the font {font}: {why}. --font takes a .ttf, .otf or .ttc file."
        ) from error


def wrap(text: str, width: float, measure: Callable[[str], float]) -> list[str]:
    """Wraps text to `width`, breaking at spaces, or inside a word that is too long for a line."""
    lines = []
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            if measure(longer := f"{line} {word}".lstrip(" ")) <= width:
                line = longer
                continue
            lines += [line] if line else []
            line = ""
            for char in word:
                if line and measure(line + char) > width:
                    lines.append(line)
                    line = ""
                line += char
        lines.append(line)
    return lines
