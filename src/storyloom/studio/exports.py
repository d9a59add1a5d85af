"""Exports into a temporary folder, and shows a PDF's pages as pictures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import pypdfium2
from PIL import Image
from pydantic import BaseModel, Field

from storyloom.errors import Problem
from storyloom.export.assembly import project_book
from storyloom.export.formats import export
from storyloom.export.problems import ExportProblem
from storyloom.export.report import Preflight
from storyloom.project.project import Project
from storyloom.studio.messages import text_of
from storyloom.studio.scratch import Scratch, file_stem

_KEPT = 4
_PDFIUM = Lock()  # it is not thread-safe


class ExportChoices(BaseModel):
    """The options of `storyloom export`. A file is named by the key that its upload returned."""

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
    project: Project, choices: ExportChoices, scratch: Scratch, warnings: Sequence[Problem]
) -> dict[str, Any]:
    """`warnings` is filled by whoever listens to the export, and goes into its report."""
    book = project_book(project, choices.language)
    book = replace(book, captions=choices.captions, metadata=choices.metadata)
    scratch.keep_newest("export", _KEPT)
    folder = scratch.new_folder("export")
    name = file_stem(book.title) or "story"

    options = choices.model_dump(exclude={"ending", "language", "captions", "metadata"})
    options["font"] = [scratch.upload(key) for key in choices.font] or None
    options["profile"] = scratch.upload(choices.profile) if choices.profile else None
    options["cover"] = folder / f"{name}-cover.pdf" if choices.printer else None
    report = export(book, folder / f"{name}.{choices.ending}", **options)

    preflight = report.preflight
    problems = [*warnings, *(preflight.faults if preflight else ())]
    cover_first = reversed(report.files)
    return {
        "files": [_shown_file(file, scratch) for file in cover_first],
        "report": _sections(warnings, preflight),
        "canEnlarge": any(problem.kind == ExportProblem.TOO_FEW_PIXELS for problem in problems),
        "isRtl": book.is_rtl,
    }


def page_picture(file: Path, number: int, width: int) -> Image.Image:
    """The page as it is after the bleed is cut off."""
    with _PDFIUM, pypdfium2.PdfDocument(file) as document:
        if not 0 <= number < len(document):
            raise FileNotFoundError(file)
        page = document[number]
        left, bottom, right, top = page.get_trimbox()
        across, down = page.get_size()
        cut = (left, bottom, max(0, across - right), max(0, down - top))
        image: Image.Image = page.render(width / (right - left), crop=cut).to_pil().copy()
    return image


def _sections(warnings: Sequence[Problem], preflight: Preflight | None) -> list[dict[str, Any]]:
    lines_by_heading = {"": [text_of(problem) for problem in warnings]}
    if preflight:
        lines_by_heading[""].append(preflight.summary)
        if not preflight.faults:
            lines_by_heading[""].append("No faults found.")
        lines_by_heading["To mend:"] = [text_of(problem) for problem in preflight.faults]
        lines_by_heading["To know:"] = [text_of(problem) for problem in preflight.remarks]
    return [
        {"heading": heading, "lines": lines} for heading, lines in lines_by_heading.items() if lines
    ]


def _shown_file(file: Path, scratch: Scratch) -> dict[str, Any]:
    return {
        "name": file.name,
        "url": f"exports/{scratch.key_of(file)}",
        "pages": _count_pages(file),
    }


def _count_pages(file: Path) -> int:
    if file.suffix != ".pdf":
        return 0
    with _PDFIUM, pypdfium2.PdfDocument(file) as document:
        return len(document)
