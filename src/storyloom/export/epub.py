"""Exports a fixed-layout EPUB 3, with the picture book's pages and live text."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import uharfbuzz

from storyloom.errors import warn
from storyloom.export.book import Book
from storyloom.export.canvas import Canvas, Picture, Rect, Shape, Text
from storyloom.export.layouts.cover import back_cover, front_cover
from storyloom.export.layouts.picture_book import interior
from storyloom.export.page_size import PageSize
from storyloom.export.problems import ExportProblem
from storyloom.export.raster import cropped, encoded, rendered
from storyloom.export.typesetting.fonts import SERIF, Font, FontSet, face_for
from storyloom.files import outputs
from storyloom.story.book_layouts import BOOK_PAGE
from storyloom.story.styled_text import Style

_PIXELS_TO_A_POINT = 2
_MOST_PIXELS = 4_000_000  # in one picture; e-book shops refuse much larger ones
_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
_CONTAINER = f"""{_XML}<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="book/package.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>"""  # noqa: E501
_STYLE = """body { margin: 0; position: relative; overflow: hidden; background: #fff; }
img, div, p { position: absolute; margin: 0; }
p { white-space: nowrap; }
"""
# A caption with `em` or `strong` has these faces as one family, in which a reader finds each.
_CAPTION_FACES = {
    SERIF: "",
    face_for(Style(is_italic=True), SERIF): "font-style: italic;",
    face_for(Style(is_bold=True), SERIF): "font-weight: bold;",
    face_for(Style(is_italic=True, is_bold=True), SERIF): "font-style: italic; font-weight: bold;",
}
_TYPES = {
    "xhtml": "application/xhtml+xml",
    "css": "text/css",
    "jpg": "image/jpeg",
    "ttf": "font/ttf",
    "otf": "font/otf",
}


def export_epub(book: Book, file: Path, font: Sequence[Path] = (), page: str | None = None) -> None:
    paper = PageSize.parse(page or book.page or BOOK_PAGE)
    fonts = FontSet(font, book.language)
    if not book.language:
        warn("The story has no `language`, which shops ask for.", ExportProblem.NO_LANGUAGE)
    inside = interior(book, paper, fonts)
    front = front_cover(book, paper, fonts)
    pages = {"cover": front}
    for number, canvas in enumerate(inside.pages, 1):
        pages[f"page-{number}"] = canvas
    if book.blurb:
        pages["back"] = back_cover(book, paper, fonts)
    with outputs.writing(file) as stream, ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/epub+zip", ZIP_STORED)  # it must come first
        archive.writestr("META-INF/container.xml", _CONTAINER)
        writer = _Writer(book, archive)
        thumbnail = rendered(front, _largest_scale(front.width, front.height))
        writer.add("thumbnail.jpg", encoded(thumbnail, "JPEG", quality=90), "cover-image")
        for name, canvas in pages.items():
            writer.add_page(name, canvas)
        writer.add_style()
        writer.add_navigation(inside.story_starts)
        archive.writestr("book/package.opf", writer.package(list(pages)))
    fonts.warn_of_missing_glyphs()


@dataclass
class _Writer:
    book: Book
    archive: ZipFile
    manifest: list[str] = field(default_factory=list)
    characters: dict[Font, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, name: str, data: bytes | str, properties: str = "") -> None:
        self.archive.writestr(f"book/{name}", data)
        stem, _, ending = name.partition(".")
        more = f' properties="{properties}"' if properties else ""
        self.manifest.append(
            f'<item id="{stem}" href="{name}" media-type="{_TYPES[ending]}"{more}/>'
        )

    def add_page(self, name: str, canvas: Canvas) -> None:
        width = round(canvas.width * _PIXELS_TO_A_POINT)
        height = round(canvas.height * _PIXELS_TO_A_POINT)
        head = (
            f'<meta name="viewport" content="width={width}, height={height}"/>'
            '<link rel="stylesheet" href="style.css"/>'
        )
        elements = "\n".join(self._elements(name, canvas))
        body = f'<body style="width:{width}px;height:{height}px">\n{elements}\n</body>'
        self.add(f"{name}.xhtml", self._document(head, body))

    def _elements(self, name: str, canvas: Canvas) -> Iterator[str]:
        for item in canvas.items:
            if isinstance(item, Picture):
                largest = _largest_scale(item.visible.width, item.visible.height)
                scale = min(largest, max(item.dpi / 72, _PIXELS_TO_A_POINT))
                source = f"{name}-picture.jpg"
                self.add(source, encoded(cropped(item, scale), "JPEG", quality=90))
                alt = escape(item.page.alt)
                yield f'<img src="{source}" alt="{alt}" style="{_at(item.visible)}"/>'
            elif isinstance(item, Shape):  # a book's only shapes are backgrounds
                whole = Rect(0, 0, canvas.width, canvas.height)
                yield f'<div style="{_at(whole)};background:{item.fill}"></div>'
            else:
                yield self._paragraph(item)

    def _paragraph(self, text: Text) -> str:
        runs = [run for line in text.lines for run in line.runs]
        for run in runs:
            self.characters[run.font].update(run.text)
        has_emphasis = any(style != Style() for line in text.lines for style in line.words.styles)
        faces = dict.fromkeys(self._family_of(run.font, has_emphasis) for run in runs)
        families = "".join(f"{family}," for family in faces)
        box = text.box
        alignment = ""
        if text.align == "centre":
            # A reader's spacing may be a little wider, so centred lines get room on both sides.
            box = box.centred(text.width + 2 * text.size, text.height)
            alignment = ";text-align:center"
        style = (
            f"{_at(box)};font:{text.size * _PIXELS_TO_A_POINT:.1f}px/{text.leading} "
            f"{families}serif;color:{text.colour}{alignment}"
        )
        direction = "rtl" if text.lines[0].is_rtl else "ltr"
        lines = "<br/>".join(line.words.as_html() for line in text.lines)
        return f'<p dir="{direction}" style="{style}">{lines}</p>'

    def _family_of(self, font: Font, has_emphasis: bool) -> str:
        if has_emphasis and font.file in _CAPTION_FACES:
            return "caption"
        return f"face{list(self.characters).index(font)}"

    def add_style(self) -> None:
        faces = []
        for number, (font, characters) in enumerate(self.characters.items()):
            wanted = uharfbuzz.SubsetInput()
            wanted.unicode_set.update({ord(char) for char in (*characters, " ")})
            ending = "ttf" if "glyf" in font.face.table_tags else "otf"
            name = f"face{number}.{ending}"
            self.add(name, uharfbuzz.subset(font.face, wanted).blob.data)
            faces.append(f"@font-face {{ font-family: face{number}; src: url({name}); }}\n")
            if font.file in _CAPTION_FACES:
                rules = f"font-family: caption; src: url({name}); {_CAPTION_FACES[font.file]}"
                faces.append(f"@font-face {{ {rules} }}\n")
        self.add("style.css", "".join(faces) + _STYLE)

    def add_navigation(self, story_starts: int) -> None:
        link = f'<li><a href="page-{story_starts}.xhtml">{self._title}</a></li>'
        body = f'<body><nav epub:type="toc"><ol>{link}</ol></nav></body>'
        self.add("contents.xhtml", self._document("", body), "nav")

    def package(self, pages: Sequence[str]) -> str:
        book = self.book
        identity = uuid.uuid5(uuid.NAMESPACE_OID, f"{book.title}\n{book.author}\n{book.language}")
        fields = {"creator": book.author, "rights": book.copyright, "description": book.blurb}
        properties = [
            ("dcterms:modified", f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"),
            ("rendition:layout", "pre-paginated"),
            ("rendition:spread", "landscape"),
            ("schema:accessMode", "textual"),
            ("schema:accessMode", "visual"),
            ("schema:accessibilityFeature", "alternativeText"),
        ]
        lines = [
            '<package xmlns="http://www.idpf.org/2007/opf" version="3.0" unique-identifier="id">',
            '<metadata xmlns:dc="http://purl.org/dc/elements/1.1/">',
            f'<dc:identifier id="id">{identity.urn}</dc:identifier>',
            f"<dc:title>{self._title}</dc:title>",
            f"<dc:language>{book.language or 'und'}</dc:language>",
            *(f"<dc:{key}>{escape(text)}</dc:{key}>" for key, text in fields.items() if text),
            *(f'<meta property="{key}">{value}</meta>' for key, value in properties),
            '<meta name="cover" content="thumbnail"/></metadata><manifest>',
            *self.manifest,
            f'</manifest><spine page-progression-direction="{book.direction}">',
            *self._item_references(pages),
            "</spine></package>",
        ]
        return _XML + "\n".join(lines)

    def _item_references(self, pages: Sequence[str]) -> Iterator[str]:
        for number, name in enumerate(pages):
            is_odd = number % 2 == 1
            if name in ("cover", "back"):
                side = "rendition:page-spread-center"
            elif is_odd == self.book.is_rtl:
                side = "page-spread-left"
            else:
                side = "page-spread-right"
            yield f'<itemref idref="{name}" properties="{side}"/>'

    @property
    def _title(self) -> str:
        return escape(self.book.title or "A story")

    def _document(self, head: str, body: str) -> str:
        language = self.book.language or "und"
        return (
            f'{_XML}<!DOCTYPE html>\n<html xmlns="http://www.w3.org/1999/xhtml" '
            f'xmlns:epub="http://www.idpf.org/2007/ops" lang="{language}" xml:lang="{language}" '
            f'dir="{self.book.direction}">\n'
            f"<head><title>{self._title}</title>{head}</head>\n{body}\n</html>"
        )


def _largest_scale(width: float, height: float) -> float:
    """The most pixels to a point that a picture of this size may have."""
    return float(0.99 * (_MOST_PIXELS / (width * height)) ** 0.5)


def _at(box: Rect) -> str:
    sides = zip(("left", "top", "width", "height"), box, strict=True)
    return ";".join(f"{name}:{length * _PIXELS_TO_A_POINT:.1f}px" for name, length in sides)
