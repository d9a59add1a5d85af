"""Exports a comic archive, which holds a PNG for each page and ComicInfo.xml."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from storyloom.errors import StoryloomError
from storyloom.export.book import Book, Page
from storyloom.export.page_size import PageSize
from storyloom.export.panels.comic import comic
from storyloom.export.problems import ExportProblem
from storyloom.export.raster import encoded, rendered
from storyloom.export.sheet import grid
from storyloom.export.typesetting.fonts import FontSet
from storyloom.files import outputs
from storyloom.story.styled_text import plain_words, styled

_PAGE_PIXELS = 2600  # along the longer side
_LEAST_CAPTIONED_WIDTH = 768


def export_cbz(
    book: Book,
    file: Path,
    font: Sequence[Path] = (),
    document: str = "book",
    page: str | None = None,
    panels: int | None = None,
) -> None:
    """Writes a .cbz. Comic readers show only pictures, so the words are drawn into the pages."""
    _check_options(document, page, panels)
    fonts = FontSet(font, book.language)
    if document == "comic":
        pngs = _comic_pages(book, PageSize.parse(page or "comic"), fonts, panels)
    else:
        pngs = _picture_pages(book, fonts)
    with outputs.writing(file) as stream, ZipFile(stream, "w") as archive:
        for number, png in enumerate(pngs, 1):
            archive.writestr(f"{number:04}.png", png)
        archive.writestr("ComicInfo.xml", _comic_info(book, len(archive.namelist())))
    fonts.warn_of_missing_glyphs()


def _check_options(document: str, page: str | None, panels: int | None) -> None:
    if document == "board":
        raise StoryloomError(
            "A board is a .pdf. A .cbz can be a book or a comic.",
            ExportProblem.WRONG_OPTION,
            option="layout",
        )
    if document != "comic" and (page or panels):
        option = "page" if page else "panels"
        raise StoryloomError(
            f"In a .cbz, the `{option}` option is only for a comic.",
            ExportProblem.OPTION_NEEDS_DOCUMENT,
            option=option,
            documents="comic",
        )


def _comic_pages(
    book: Book, paper: PageSize, fonts: FontSet, panels: int | None
) -> Iterator[bytes]:
    for canvas in comic(book, paper, fonts, panels):
        image = rendered(canvas, _PAGE_PIXELS / max(paper.width, paper.height))
        yield encoded(image, "PNG", compress_level=3)


def _picture_pages(book: Book, fonts: FontSet) -> Iterator[bytes]:
    has_captions = bool(_captions(book))
    for page in book.pages:
        if has_captions:
            yield _captioned(book, page, fonts)
        else:
            yield book.png(page)


def _captions(book: Book) -> list[str]:
    if not book.captions:
        return []
    return [plain_words(page.caption) for page in book.pages if page.caption]


def _captioned(book: Book, page: Page, fonts: FontSet) -> bytes:
    chunks = PngInfo()
    with Image.open(io.BytesIO(book.png(page))) as frame:
        for key, text in frame.info.items():
            chunks.add_text(str(key), text)
        width = max(frame.width, _LEAST_CAPTIONED_WIDTH)
        panel = grid("", [(frame, styled(page.caption))], fonts, width, 1)
    return encoded(panel, "PNG", pnginfo=chunks)


def _comic_info(book: Book, page_count: int) -> bytes:
    root = ElementTree.Element("ComicInfo")
    fields = {
        "Title": book.title,
        "Summary": "\n".join(_captions(book)),
        "Writer": book.author,
        "PageCount": page_count,
        "LanguageISO": book.language,
        "Manga": "YesAndRightToLeft" if book.is_rtl else "",
    }
    for tag, text in fields.items():
        if text:
            ElementTree.SubElement(root, tag).text = str(text)
    pages = ElementTree.SubElement(root, "Pages")
    for index in range(page_count):
        ElementTree.SubElement(pages, "Page", Image=str(index), Type="Story")
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
