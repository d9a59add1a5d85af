"""Works out which pictures are too small to print, and keeps their enlargements as takes."""

import math
from dataclasses import dataclass

from PIL import Image

from storyloom.errors import StoryloomError, warnings_to
from storyloom.export.assembly import project_book
from storyloom.export.layouts.cover import front_cover
from storyloom.export.layouts.picture_book import interior
from storyloom.export.page_size import PageSize
from storyloom.export.printers import BLEED
from storyloom.export.typesetting.fonts import FontSet
from storyloom.project.project import Project
from storyloom.project.take import Enlargement, Parent, Take, encode, is_intact
from storyloom.story.book_layouts import BOOK_PAGE

MAX_MEGAPIXELS = 100


@dataclass(frozen=True)
class Job:
    index: int
    original: Take
    size: tuple[int, int]
    target: tuple[int, int]


def print_widths(project: Project, page: str | None, dpi: int) -> dict[int, int]:
    """The pixels across that each scene's picture needs in the book, bleed included."""
    with warnings_to(lambda _: None):  # `export` gives the warnings about the book
        book = project_book(project)
        size = PageSize.parse(page or book.page or BOOK_PAGE)
        paper, fonts = PageSize(size.width, size.height, BLEED), FontSet()
        canvases = [*interior(book, paper, fonts).pages, front_cover(book, paper, fonts)]
    indices = {state.shown.file: k for k, state in enumerate(project.scenes) if state.shown}
    widths: dict[int, int] = {}
    for picture in (picture for canvas in canvases for picture in canvas.pictures):
        # Another edition's shorter text may let a picture fill more of its page.
        points = max(picture.box.width, paper.width + 2 * BLEED)
        index = indices[picture.page.picture]
        widths[index] = max(widths.get(index, 0), math.ceil(points / 72 * dpi) + 2)
    return widths


def job_for(project: Project, index: int, width: int, by: tuple[str, float | None]) -> Job | None:
    """Returns None if the scene needs no enlarging, having picked any earlier enlargement.

    `by` is the enlarger's name and strength.
    """
    state = project.state(index)
    assert state.original
    original, size = state.original, _size(state.original)
    if size[0] >= width - 2:
        return None
    for take in (state.shown, *reversed(state.takes)):
        made = take and take.enlargement
        is_alike = made and (made.by, made.strength) == by
        if take and made and made.enlarged.picture == original.digests.picture and is_alike:  # noqa: SIM102
            if _size(take)[0] >= width - 2 and (take is state.shown or is_intact(take)):
                project.pick(index, take.number)
                return None
    target = (width, math.ceil(width * size[1] / size[0]))
    if math.prod(target) > MAX_MEGAPIXELS * 10**6:
        raise StoryloomError(
            f"{project.story.label(index)} would have over {MAX_MEGAPIXELS} megapixels. "
            "Give a smaller --page or --dpi."
        )
    return Job(index, original, size, target)


def keep(project: Project, job: Job, image: Image.Image, by: tuple[str, float | None]) -> None:
    """Adds the enlargement and shows it. A lock passes to it."""
    original, number = job.original, project.next_take(job.index)
    parent = Parent(take=original.number, picture=original.digests.picture, recipe=original.recipe)
    drawn_width = original.enlargement.width if original.enlargement else job.size[0]
    record = Enlargement(enlarged=parent, width=drawn_width, by=by[0], strength=by[1])
    project.add(job.index, encode(image, record))
    project.pick(job.index, number)
    project.save()


def _size(take: Take) -> tuple[int, int]:
    with Image.open(take.file) as image:
        return image.size
