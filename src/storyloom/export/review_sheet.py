"""Writes the sheet of a review: each doubtful picture, with its portraits and the reasons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from storyloom.export.book import INK, PAPER
from storyloom.export.canvas import Text
from storyloom.export.raster import draw_text, encoded
from storyloom.export.typesetting.fonts import SANS, SANS_BOLD, FontSet
from storyloom.export.typesetting.lines import Passage
from storyloom.files import atomic
from storyloom.files.pictures import open_in_srgb
from storyloom.project.folder import REVIEW_SHEET
from storyloom.project.frames import keep_copy
from storyloom.vision.judge import Member

MOST_ROWS = 100
"""A longer sheet would be too large for some viewers."""
_TILE = 320
_PORTRAIT = 160
_WORDS_WIDTH = 2 * _TILE
_GAP = 20
_WIDTH = _TILE + _WORDS_WIDTH + 3 * _GAP
_SIZE = 18
_LEADING = 1.3
_MARK = "storyloom review"


@dataclass(frozen=True)
class Doubt:
    label: str
    picture: Path
    cast: Sequence[Member]
    reasons: Sequence[str]


def write_review_sheet(folder: Path, title: str, summary: str, doubts: Iterable[Doubt]) -> Path:
    """`doubts` is read one at a time, since each holds its portraits at full size."""
    fonts = FontSet()
    whole_width = _WIDTH - 2 * _GAP
    heading = _words(title, fonts, whole_width, 2 * _SIZE, is_bold=True)
    parts = [_stacked([heading, _words(summary, fonts, whole_width)], _GAP // 2)]
    for doubt in doubts:
        if len(parts) > MOST_ROWS:
            parts.append(_words(f"Only the first {MOST_ROWS} are shown.", fonts, whole_width))
            break
        parts.append(_row(doubt, fonts))
    sheet = ImageOps.expand(_stacked(parts, 2 * _GAP), _GAP, PAPER)
    file = folder / REVIEW_SHEET
    if file.is_file() and not _is_a_review_sheet(file):
        keep_copy(file, folder)
    text = PngInfo()
    text.add_text("contents", _MARK)
    atomic.write(file, encoded(sheet, "PNG", compress_level=1, pnginfo=text), scratch=folder)
    fonts.warn_of_missing_glyphs()
    return file


def _row(doubt: Doubt, fonts: FontSet) -> Image.Image:
    beside = [_words(doubt.label, fonts, _WORDS_WIDTH, is_bold=True)]
    beside += [_words(reason, fonts, _WORDS_WIDTH) for reason in doubt.reasons]
    portraits = []
    for member in doubt.cast:
        if member.portrait:
            name = _words(member.name, fonts, _PORTRAIT)
            portraits.append(_stacked([_within(member.portrait, _PORTRAIT), name], _GAP // 4))
    across = (_WORDS_WIDTH + _GAP) // (_PORTRAIT + _GAP)
    for start in range(0, len(portraits), across):
        beside.append(_side_by_side(portraits[start : start + across]))
    picture = _within(open_in_srgb(doubt.picture), _TILE)
    tile = Image.new("RGB", (_TILE, picture.height), PAPER)
    tile.paste(picture)
    return _side_by_side([tile, _stacked(beside, _GAP // 2)])


def _within(picture: Image.Image, side: int) -> Image.Image:
    return ImageOps.contain(picture, (side, side), Image.Resampling.LANCZOS)


def _words(
    words: str, fonts: FontSet, width: int, size: int = _SIZE, is_bold: bool = False
) -> Image.Image:
    lines = Passage(words, fonts, SANS_BOLD if is_bold else SANS).wrapped(width / size)
    image = Image.new("RGB", (width, round(len(lines) * size * _LEADING)), PAPER)
    draw_text(image, Text(lines, 0, 0, width, size, INK, leading=_LEADING))
    return image


def _stacked(images: Sequence[Image.Image], gap: int) -> Image.Image:
    height = sum(image.height + gap for image in images) - gap
    whole = Image.new("RGB", (max(image.width for image in images), height), PAPER)
    top = 0
    for image in images:
        whole.paste(image, (0, top))
        top += image.height + gap
    return whole


def _side_by_side(images: Sequence[Image.Image]) -> Image.Image:
    width = sum(image.width + _GAP for image in images) - _GAP
    whole = Image.new("RGB", (width, max(image.height for image in images)), PAPER)
    left = 0
    for image in images:
        whole.paste(image, (left, 0))
        left += image.width + _GAP
    return whole


def _is_a_review_sheet(file: Path) -> bool:
    """Another program that saves the file drops the mark."""
    try:
        with Image.open(file) as image:
            return image.info.get("contents") == _MARK
    except OSError:
        return False
