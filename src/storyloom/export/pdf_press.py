"""Strips a PDF of what printers refuse, and marks one in CMYK as PDF/X-1a."""

from datetime import UTC, datetime
from typing import Any

from pypdf import PdfWriter
from pypdf.generic import ArrayObject, NameObject, StreamObject, TextStringObject

from storyloom.export.cmyk import Inks
from storyloom.export.pdf_pictures import pdf_dictionary


def prepare_for_press(document: PdfWriter, title: str, inks: Inks | None) -> None:
    for key in ("/OpenAction", "/PageLayout"):
        document.root_object.pop(key, None)
    for sheet in document.pages:
        sheet.pop("/Group", None)  # it declares transparency, which the pages do not use
    document.metadata = None
    if inks:
        _mark_as_pdf_x(document, title or "Untitled", inks)


def _mark_as_pdf_x(document: PdfWriter, title: str, inks: Inks) -> None:
    now = f"D:{datetime.now(UTC):%Y%m%d%H%M%S}Z"
    document.pdf_header = "%PDF-1.3"
    versions = {"/GTS_PDFXVersion": "PDF/X-1:2001", "/GTS_PDFXConformance": "PDF/X-1a:2001"}
    document.metadata = {"/Title": str(title), "/CreationDate": now, "/ModDate": now, **versions}
    info: Any = document._info
    info.update(pdf_dictionary(Trapped="/False"))
    document.generate_file_identifiers()

    # SWOP is a registered printing condition, so its profile need not be in the file.
    is_swop = "SWOP" in inks.name
    intent = pdf_dictionary(Type="/OutputIntent", S="/GTS_PDFX")
    texts = {
        "/OutputConditionIdentifier": "CGATS TR 001" if is_swop else "Custom",
        "/RegistryName": "http://www.color.org",
        "/Info": inks.name,
    }
    intent.update({NameObject(key): TextStringObject(text) for key, text in texts.items()})
    if not is_swop:
        profile = StreamObject()
        profile.set_data(inks.icc)
        profile.update(pdf_dictionary(N=4))
        intent[NameObject("/DestOutputProfile")] = document._add_object(profile)
    document.root_object[NameObject("/OutputIntents")] = ArrayObject([intent])
