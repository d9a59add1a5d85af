"""The `export` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from storyloom.cli import console, options
from storyloom.cli.options import option


def export(
    folder: options.Folder,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A .pdf, .png, .jpg, .epub, .cbz, .html, .mp4 or .csv.")
    ],
    layout: Annotated[
        str | None, option("KIND", "PDF: book (default), board or comic. CBZ: book or comic.")
    ] = None,
    panels: Annotated[
        int | None, option("N", "Pictures on a page of a board (3 or 6) or comic.", min=1, max=12)
    ] = None,
    page: Annotated[
        str | None, option("SIZE", "Such as a4, a4-landscape, letter, square or 8x10in.")
    ] = None,
    bleed: Annotated[
        str | None, option("LENGTH", "PDF: extra for a print shop to trim, as 3mm.")
    ] = None,
    printer: Annotated[
        str | None, option("NAME", "PDF: follow the rules of kdp or ingramspark, and check them.")
    ] = None,
    cover: Annotated[
        Path | None, option("FILE", "With --printer: also write the wraparound cover, as a .pdf.")
    ] = None,
    spine: Annotated[
        str | None, option("LENGTH", "With --cover: the spine's width. Default: by the pages.")
    ] = None,
    profile: Annotated[
        Path | None, option("FILE", "For ingramspark: a CMYK .icc file. Default: this machine's.")
    ] = None,
    language: Annotated[
        str | None, option("CODE", "Which language of the captions to use, such as ar.")
    ] = None,
    columns: Annotated[int | None, option("N", "PNG and JPEG: pictures in a row.", min=1)] = None,
    font: Annotated[
        list[Path] | None, option("FILE", "A font for the words. Repeat it for several.")
    ] = None,
    captions: Annotated[bool, Option(help="Print the words under the pictures.")] = True,
    metadata: options.Metadata = None,
) -> None:
    """Make a book, a board, a comic, an animatic or a shot list of a project."""
    from storyloom.export.assembly import project_book
    from storyloom.export.formats import export as export_book
    from storyloom.project.project import Project

    for output in filter(None, (file, cover)):
        options.check_output(output)
    book = project_book(Project.open(folder), language)
    metadata = book.metadata if metadata is None else metadata
    book = replace(book, captions=captions, metadata=metadata)
    chosen: dict[str, object] = {"page": page, "bleed": bleed, "columns": columns, "panels": panels}
    chosen |= {"printer": printer, "cover": cover, "spine": spine, "profile": profile}
    report = export_book(book, file, font=font or None, layout=layout and layout.lower(), **chosen)
    console.say("\n".join([f"Wrote {file}", *report]))
