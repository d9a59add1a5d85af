"""Chooses a font for each character: the user's, then a bundled one, then one on this machine."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import font_source_sans_pro
import font_source_serif_pro
import uharfbuzz

from storyloom.errors import StoryloomError, listed, warn
from storyloom.export.problems import ExportProblem
from storyloom.story.styled_text import Style, StyledText

_FILES = font_source_sans_pro.font_files_ttf | font_source_serif_pro.font_files_ttf
_NAMES = {Path(file): name for name, file in _FILES.items()}
SANS = Path(_FILES["SourceSansPro"])
SANS_BOLD = Path(_FILES["SourceSansProSemibold"])
SANS_ITALIC = Path(_FILES["SourceSansProIt"])
SERIF = Path(_FILES["SourceSerifPro"])
SERIF_BOLD = Path(_FILES["SourceSerifProSemibold"])
SERIF_ITALIC = Path(_FILES["SourceSerifProIt"])
_SPECIAL_PURPOSE = re.compile("mono|math|symbol|nastaliq|kufi|rashi|display|looped|last.?resort")
_FULL_NAME = 4  # its number in a font's table of names


class Font:
    """The first face of a font file. Its lengths are in units of which `em` make the font size."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.face = uharfbuzz.Face(uharfbuzz.Blob.from_file_path(str(file)))
        if not {"glyf", "CFF "} & set(self.face.table_tags):
            raise ValueError("it is not a font with outlines")
        self.shaper = uharfbuzz.Font(self.face)
        self.em = self.face.upem
        self.name = str(self.face.get_name(_FULL_NAME) or file.stem).lower()
        self._characters = self.face.unicodes

    def has(self, char: str) -> bool:
        return ord(char) in self._characters

    @property
    def is_bold(self) -> bool:
        return bool(self.shaper.get_style_value(uharfbuzz.StyleTag.WEIGHT) >= 600)

    @property
    def may_be_embedded(self) -> bool:
        """Whether its makers allow a copy in a document, by the fsType field of its OS/2 table."""
        return bytes(self.face.reference_table("OS/2").data[8:10]) != b"\x00\x02"


_opened = cache(Font)


class FontSet:
    """The fonts of one export. It notes the characters that none of them has."""

    def __init__(self, files: Sequence[Path] = (), language: str = "") -> None:
        self.language = language
        self._missing: dict[str, None] = {}
        self._users = list(map(_users_font, files))

    def for_each_character(self, words: StyledText, face: Path) -> tuple[str, list[Font]]:
        """Returns the text with a mark for each missing glyph, and each character's font."""
        shown, chosen = self._in_one_face(words.text, face)
        for index, style in enumerate(words.styles):
            # The user's font and this machine's come in one face only.
            if style != Style() and chosen[index].file in (face, SANS):
                emphasised = _opened(face_for(style, chosen[index].file))
                if emphasised.has(shown[index]):
                    chosen[index] = emphasised
        return shown, chosen

    def _in_one_face(self, text: str, face: Path) -> tuple[str, list[Font]]:
        usual = [*self._users, _opened(face), _opened(SANS)]
        fallbacks: list[Font] = []
        shown = list(text)
        chosen: list[Font] = []
        for index, char in enumerate(text):
            # Accents, spaces and punctuation stay in the font of the letter before them.
            before = chosen[-1:] if unicodedata.category(char)[0] in "MZPC" else []
            font = next((font for font in (*before, *usual, *fallbacks) if font.has(char)), None)
            if font is None and _is_invisible(char):
                font = (before or usual)[0]
            if font is None and char not in self._missing:
                font = _machine_font_for(char, text, usual[-2])
                if font:
                    fallbacks.append(font)
            if font is None:
                self._missing[char] = None
                font = usual[-1]
                shown[index] = "\u25a1" if font.has("\u25a1") else "?"
            chosen.append(font)
        # A Chinese opening quote is as wide as the letter after it, and as its closing quote.
        for quote in re.finditer("[\u201c\u2018](?=[\u3040-\u9fff])", text):
            if chosen[quote.end()].has(quote[0]):
                chosen[quote.start()] = chosen[quote.end()]
        return "".join(shown), chosen

    def warn_of_missing_glyphs(self) -> None:
        if self._missing:
            warn(
                f"This machine's fonts have no glyph for {listed(self._missing, 40)}, so a mark "
                "stands in for each.",
                ExportProblem.MISSING_GLYPHS,
            )


def face_for(style: Style, face: Path) -> Path:
    """Emphasis in italic text is upright, and bold in semibold text is heavier still."""
    name = _NAMES[face].removesuffix("It")
    if style.is_bold and name.endswith("Semibold"):
        name = name.replace("Semibold", "Black")
    elif style.is_bold:
        name += "Bold"
    if style.is_italic != _NAMES[face].endswith("It"):
        name += "It"
    return Path(_FILES[name])


def _is_invisible(char: str) -> bool:
    return unicodedata.category(char) in ("Cf", "Zs") or "\ufe00" <= char <= "\ufe0f"


def _users_font(file: Path) -> Font:
    try:
        return Font(file)
    except (ValueError, uharfbuzz.HarfBuzzError) as error:
        why = error if file.is_file() else "there is no such file"
        raise StoryloomError(
            f"Cannot use the font {file}: {why}. A font is a .ttf, .otf or .ttc file.",
            ExportProblem.WRONG_OPTION,
            option="font",
        ) from error


def _machine_font_for(char: str, text: str, like: Font) -> Font | None:
    """Prefers a font that has all of the text's script, was made for it, and resembles `like`."""
    script = unicodedata.name(char, "?").split()[0].lower()
    letters = {other for other in set(text) if other.isalpha() and not like.has(other)}

    def preference(font: Font) -> tuple[object, ...]:
        return (
            not _SPECIAL_PURPOSE.search(font.name),
            script in font.name,
            sum(map(font.has, letters)),
            not re.search("italic|oblique|condensed|light|thin|black", font.name),
            font.is_bold == like.is_bold,
            bool(re.search("(?<!sans.)serif|naskh", font.name)) == ("serif" in like.name),
            -len(font.name),
        )

    return max((font for font in _machine_fonts() if font.has(char)), key=preference, default=None)


@cache
def _machine_fonts() -> list[Font]:
    from find_system_fonts_filename import (
        FindSystemFontsFilenameException,
        get_system_fonts_filename,
    )

    fonts = []
    with suppress(FindSystemFontsFilenameException):  # such as Linux without fontconfig
        for file in sorted(get_system_fonts_filename()):
            with suppress(ValueError, uharfbuzz.HarfBuzzError):
                fonts.append(_opened(Path(file)))
    # A colour font's outlines are empty, or only one of its layers.
    coloured = {"COLR", "CBDT", "sbix", "SVG "}
    return [
        font for font in fonts if font.may_be_embedded and coloured.isdisjoint(font.face.table_tags)
    ]
