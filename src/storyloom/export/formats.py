"""Which export a file's ending asks for, and which options that takes."""

from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.export.book import Book
from storyloom.export.cbz import export_cbz
from storyloom.export.html import export_html
from storyloom.export.paper import Paper
from storyloom.export.sheet import export_grid

_OPTIONS = {
    ".pdf": ("font", "page", "bleed"),
    ".png": ("font", "columns"),
    ".jpg": ("font", "columns"),
    ".jpeg": ("font", "columns"),
    ".cbz": ("font",),
    ".html": (),
    ".htm": (),
}


def export(
    book: Book,
    file: Path,
    font: Path | None = None,
    page: str | None = None,
    bleed: str | None = None,
    columns: int | None = None,
) -> None:
    ending = file.suffix.lower()
    if ending not in _OPTIONS:
        raise StoryloomError(f"Cannot export {file}: end it in .pdf, .png, .jpg, .cbz or .html.")
    for name, value in {"font": font, "page": page, "bleed": bleed, "columns": columns}.items():
        if value is not None and name not in _OPTIONS[ending]:
            raise StoryloomError(f"--{name} has no effect on {ending} files.")
    if ending == ".pdf":
        from storyloom.export.pdf import export_pdf  # slow to import

        export_pdf(book, file, font, Paper.parse(page or "a4", bleed or "0"))
    elif ending == ".cbz":
        export_cbz(book, file, font)
    elif ending in (".html", ".htm"):
        export_html(book, file)
    else:
        export_grid(book, file, font, columns)
