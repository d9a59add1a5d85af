"""Puts pictures into a PDF while it is written, so that only one is in memory at a time.

fpdf2 would keep them all, so it lays the pages out with a one-pixel placeholder for each.
"""

import io
from collections.abc import Iterator, Mapping
from typing import Any

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, NumberObject, PdfObject, StreamObject

from storyloom.errors import StoryloomError, first_line
from storyloom.export.book import Page

_LEAST_WIDTH = 512
# The end of a PNG's header, if it is 8-bit RGB and not interlaced.
_FORMAT, _PLAIN_RGB = slice(24, 29), bytes([8, 2, 0, 0, 0])


def placeholder(number: int) -> Image.Image:
    """Returns a different pixel for each number, since fpdf2 stores equal pictures once."""
    return Image.frombytes("RGB", (1, 1), number.to_bytes(3))


def replace_placeholders(document: PdfWriter, pages: Mapping[str, Page]) -> None:
    """`pages` is keyed by the names that the placeholders have in the document."""
    for sheet in document.pages:
        resources: Any = sheet["/Resources"]
        for name, reference in resources.get("/XObject", {}).items():
            document._replace_object(reference, _Picture(pages[name]))


class _Picture(PdfObject):
    def __init__(self, page: Page) -> None:
        self._page = page

    def write_to_stream(self, stream: Any, *_: object, **__: object) -> None:
        png = _rgb_png(self._page)
        width, height = Image.open(io.BytesIO(png)).size
        # With this predictor a PDF takes a PNG's compressed rows as they are.
        predictor = _dictionary(Predictor=15, Colors=3, BitsPerComponent=8, Columns=width)
        picture = StreamObject()
        picture.update(_dictionary(Type="/XObject", Subtype="/Image", Width=width, Height=height))
        picture.update(_dictionary(ColorSpace="/DeviceRGB", BitsPerComponent=8))
        picture.update(_dictionary(Filter="/FlateDecode"))
        picture[NameObject("/DecodeParms")] = predictor
        picture.set_data(b"".join(_compressed_rows(png)))
        picture.write_to_stream(stream)


def _rgb_png(page: Page) -> bytes:
    try:
        png = page.picture.read_bytes()
        with Image.open(io.BytesIO(png)) as image:
            if png[_FORMAT] == _PLAIN_RGB and image.width >= _LEAST_WIDTH:
                image.verify()
                return png
        page.enlarged(_LEAST_WIDTH).save(stream := io.BytesIO(), "PNG")
    except (OSError, SyntaxError) as error:
        raise StoryloomError(f"Cannot read {page.picture}: {first_line(error)}.") from None
    return stream.getvalue()


def _compressed_rows(png: bytes) -> Iterator[memoryview]:
    start = 8
    while start < len(png):
        stop = start + 8 + int.from_bytes(png[start : start + 4])
        if png[start + 4 : start + 8] == b"IDAT":
            yield memoryview(png)[start + 8 : stop]
        start = stop + 4


def _dictionary(**entries: int | str) -> DictionaryObject:
    return DictionaryObject(
        (NameObject(f"/{key}"), NameObject(v) if isinstance(v, str) else NumberObject(v))
        for key, v in entries.items()
    )
