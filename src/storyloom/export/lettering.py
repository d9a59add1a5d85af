"""The typeface, and text broken into lines."""

from collections.abc import Callable, Iterable

import font_source_sans_pro
from fontTools.ttLib import TTFont

from storyloom.errors import listed, warn

REGULAR: str = font_source_sans_pro.font_files_ttf["SourceSansPro"]
BOLD: str = font_source_sans_pro.font_files_ttf["SourceSansProSemibold"]


def warn_of_missing_glyphs(texts: Iterable[str], font: str) -> None:
    with TTFont(font, lazy=True) as face:
        drawable = face.getBestCmap()
    used = dict.fromkeys(char for text in texts for char in text if not char.isspace())
    if missing := [char for char in used if ord(char) not in drawable]:
        warn(f"The sheet's font has no glyph for: {listed(missing)}.")


def wrap(text: str, width: float, measure: Callable[[str], float]) -> list[str]:
    """Lines no wider than `width`, broken at spaces or, in a word too long, anywhere."""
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
