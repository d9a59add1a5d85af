"""The rules of print-on-demand services, for a colour paperback. The manual gives their sources."""

from dataclasses import dataclass
from typing import NamedTuple

from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.export.page_size import PageSize
from storyloom.export.problems import ExportProblem
from storyloom.story.paper import BLEED, INCH

SMALLEST_TYPE = 7


class TrimSizes(NamedTuple):
    """A range of page sizes, in inches."""

    least_width: float
    most_width: float
    least_height: float
    most_height: float

    def allows(self, width: float, height: float) -> bool:
        width_fits = self.least_width <= width <= self.most_width
        height_fits = self.least_height <= height <= self.most_height
        return width_fits and height_fits


@dataclass(frozen=True)
class Printer:
    """Its lengths are in inches."""

    name: str
    pages: range
    trims: tuple[TrimSizes, ...]
    spine_per_page: float
    spine_text_from: int
    """The fewest pages at which the spine may have text."""
    gutters: tuple[tuple[int, float], ...] = ()
    """The inside margin that a book needs if it has over that many pages."""
    is_pdf_x: bool = False
    """Whether it takes PDF/X-1a in CMYK. Otherwise it takes RGB with no metadata."""
    ends_blank: bool = False
    knows_spine: bool = True

    def paper(self, page: str, pages: int = 0) -> PageSize:
        size = PageSize.parse(page)
        width = round(size.width / INCH, 2)
        height = round(size.height / INCH, 2)
        if not any(sizes.allows(width, height) for sizes in self.trims):
            usual = self.trims[0]
            raise StoryloomError(
                f"{self.name} prints pages {usual.least_width:g} to {usual.most_width:g} in wide "
                f"and {usual.least_height:g} to {usual.most_height:g} in high, "
                f"not {width:g} x {height:g} in.",
                ExportProblem.PAGE_NOT_PRINTABLE,
            )
        gutters = [gutter for over, gutter in self.gutters if pages > over]
        margin = max(gutters, default=0.5)
        return PageSize(
            size.width, size.height, BLEED, bleeds_at_spine=False, least_margin=margin * INCH
        )


PRINTERS = {
    "kdp": Printer(
        "KDP",
        pages=range(24, 829),
        trims=(TrimSizes(4, 8.5, 6, 11.69),),
        spine_per_page=0.002347,
        spine_text_from=80,
        gutters=((300, 0.625), (500, 0.75), (700, 0.875)),
    ),
    "ingramspark": Printer(
        "IngramSpark",
        pages=range(18, 841),
        trims=(TrimSizes(4, 8.5, 6, 11.69), TrimSizes(11, 11, 8.5, 8.5)),
        spine_per_page=0.0026,
        spine_text_from=48,
        gutters=((150, 0.625), (400, 0.75), (600, 0.875)),
        is_pdf_x=True,
        ends_blank=True,
        knows_spine=False,
    ),
}


def printer_named(name: str) -> Printer:
    if name.lower() not in PRINTERS:
        advice = suggest(name.lower(), PRINTERS)
        raise StoryloomError(
            f"There is no printer {excerpt(name)}. {advice}",
            ExportProblem.WRONG_OPTION,
            option="printer",
        )
    return PRINTERS[name.lower()]
