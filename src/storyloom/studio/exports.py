"""Exports into a temporary folder, and shows a PDF's pages as pictures."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from threading import Lock
from typing import Any, Literal

import pypdfium2
from PIL import Image
from pydantic import BaseModel, Field

from storyloom.errors import StoryloomError
from storyloom.export.assembly import project_book
from storyloom.export.formats import export
from storyloom.export.report import Preflight
from storyloom.project.project import Project
from storyloom.studio.remedies import explained

_KEPT = 4
_PDFIUM = Lock()  # it is not thread-safe


class ExportChoices(BaseModel):
    """The options of `storyloom export`. Files are named as they were uploaded."""

    ending: Literal["pdf", "epub", "cbz", "html", "png", "jpg", "mp4", "csv"]
    layout: str | None = None
    panels: int | None = Field(None, ge=1, le=12)
    columns: int | None = Field(None, ge=1)
    page: str | None = None
    bleed: str | None = None
    printer: str | None = None
    spine: str | None = None
    language: str | None = None
    profile: str | None = None
    font: list[str] = []
    captions: bool = True
    metadata: bool = True


def exported(
    project: Project | None, choices: ExportChoices, uploads: Path, scratch: Path
) -> dict[str, Any]:
    if project is None:
        raise StoryloomError("There are no pictures yet. Press Draw first.")
    book = project_book(project, choices.language)
    book = replace(book, captions=choices.captions, metadata=choices.metadata)
    for old in sorted(scratch.glob("export-*"), key=lambda own: own.stat().st_mtime)[:-_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    folder = Path(mkdtemp(prefix="export-", dir=scratch))
    name = "-".join(re.findall(r"\w+", book.title))[:60] or "story"
    file, cover = folder / f"{name}.{choices.ending}", folder / f"{name}-cover.pdf"
    options = choices.model_dump(exclude={"ending", "language", "captions", "metadata"})
    options["font"] = [uploads / Path(own).name for own in choices.font] or None
    options["profile"] = choices.profile and uploads / Path(choices.profile).name
    report = export(book, file, cover=cover if choices.printer else None, **options)
    files = [own for own in (cover, file) if own.exists()]
    return {
        "files": [
            {
                "name": own.name,
                "url": f"exports/{folder.name}/{own.name}",
                "pages": _count_pages(own),
            }
            for own in files
        ],
        "report": _report_lines(report.preflight),
        "isRtl": book.is_rtl,
    }


def _report_lines(preflight: Preflight | None) -> list[str]:
    if preflight is None:
        return []
    lines = [preflight.summary, "To mend:" if preflight.faults else "No faults found."]
    lines += map(explained, preflight.faults)
    if preflight.remarks:
        lines += ["To know:", *map(explained, preflight.remarks)]
    return lines


def page_picture(file: Path, number: int, width: int) -> Image.Image:
    """The page as it is after the bleed is cut off."""
    with _PDFIUM, pypdfium2.PdfDocument(file) as document:
        if not 0 <= number < len(document):
            raise FileNotFoundError(file)
        page = document[number]
        (left, bottom, right, top), (across, down) = page.get_trimbox(), page.get_size()
        cut = (left, bottom, max(0, across - right), max(0, down - top))
        image: Image.Image = page.render(width / (right - left), crop=cut).to_pil().copy()
    return image


def _count_pages(file: Path) -> int:
    if file.suffix != ".pdf":
        return 0
    with _PDFIUM, pypdfium2.PdfDocument(file) as document:
        return len(document)
