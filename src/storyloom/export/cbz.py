"""Exports a comic archive, which holds a PNG for each scene and ComicInfo.xml."""

import io
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from storyloom.export.book import Book, Page
from storyloom.export.fonts import FontSet
from storyloom.export.sheet import grid
from storyloom.files import atomic


def export_cbz(book: Book, file: Path, font: Path | None = None) -> None:
    """Writes a .cbz. Comic readers show only pictures, so captions are drawn into the pages."""
    captions = [page.caption if book.captions else "" for page in book.pages]
    fonts = FontSet(captions, font)
    with atomic.writing(file) as stream, ZipFile(stream, "w") as archive:
        for number, (page, caption) in enumerate(zip(book.pages, captions, strict=True), 1):
            data = _captioned(book, page, caption, fonts) if any(captions) else book.png(page)
            archive.writestr(f"{number:04}.png", data)
        archive.writestr("ComicInfo.xml", _comic_info(book, captions))


def _captioned(book: Book, page: Page, caption: str, fonts: FontSet) -> bytes:
    chunks, stream = PngInfo(), io.BytesIO()
    with Image.open(io.BytesIO(book.png(page))) as frame:
        for key, text in frame.info.items():
            chunks.add_text(str(key), text)
        panel = grid("", [(frame, caption)], fonts, max(frame.width, 768), 1)
    panel.save(stream, "PNG", pnginfo=chunks)
    return stream.getvalue()


def _comic_info(book: Book, captions: list[str]) -> bytes:
    root = ElementTree.Element("ComicInfo")
    summary = "\n".join(filter(None, captions))
    for tag, text in (("Title", book.title), ("Summary", summary), ("PageCount", len(captions))):
        if text:
            ElementTree.SubElement(root, tag).text = str(text)
    pages = ElementTree.SubElement(root, "Pages")
    for index in range(len(captions)):
        ElementTree.SubElement(pages, "Page", Image=str(index), Type="Story")
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
