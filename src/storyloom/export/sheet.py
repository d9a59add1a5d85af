"""Pictures in a grid, each with its words under it."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from storyloom.export.lettering import BOLD, REGULAR, warn_of_missing_glyphs, wrap

_PAPER, _INK = "#fffdf8", "#33283c"
_TILE, _GAP = 320, 24
_LINE, _TITLE_LINE = 26, 50


def sheet(title: str, panels: Sequence[tuple[Path, str]]) -> Image.Image:
    """A labelled sheet of picture files, which are opened one at a time."""
    warn_of_missing_glyphs([title, *(label for _, label in panels)], REGULAR)
    font, title_font = ImageFont.truetype(REGULAR, 20), ImageFont.truetype(BOLD, 38)
    columns = min(len(panels), max(4, math.isqrt(len(panels))))
    width = columns * (_TILE + _GAP) + _GAP
    with Image.open(panels[0][0]) as first:
        tile = (_TILE, round(_TILE * first.height / first.width))
    heading = wrap(title, width - 2 * _GAP, title_font.getlength)
    labels = [wrap(label, _TILE, font.getlength) for _, label in panels]
    tops = [_GAP + len(heading) * _TITLE_LINE + (_GAP // 2 if heading else 0)]
    for start in range(0, len(panels), columns):
        lines = max(map(len, labels[start : start + columns]))
        tops.append(tops[-1] + tile[1] + 6 + lines * _LINE + _GAP)

    page = Image.new("RGB", (width, tops[-1]), _PAPER)
    draw = ImageDraw.Draw(page)
    for number, line in enumerate(heading):
        draw.text((_GAP, _GAP + number * _TITLE_LINE), line, _INK, title_font)
    for index, ((file, _), label) in enumerate(zip(panels, labels, strict=True)):
        x, y = _GAP + index % columns * (_TILE + _GAP), tops[index // columns]
        with Image.open(file) as picture:
            page.paste(picture.resize(tile, Image.Resampling.LANCZOS), (x, y))
        for number, line in enumerate(label):
            draw.text((x, y + tile[1] + 6 + number * _LINE), line, _INK, font)
    return page
