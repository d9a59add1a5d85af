"""Page sizes and bleed, in points."""

from dataclasses import dataclass
from typing import Self

from storyloom.errors import StoryloomError
from storyloom.export.canvas import Canvas, Item, Rect
from storyloom.export.problems import ExportProblem
from storyloom.story.paper import length_in_points, page_sides

_MOST_BLEED_MILLIMETRES = 25


@dataclass(frozen=True)
class PageSize:
    """The size of the trimmed page, and the bleed: how far the print extends past each edge."""

    width: float
    height: float
    bleed: float = 0
    bleeds_at_spine: bool = True
    least_margin: float = 0

    @classmethod
    def parse(cls, page: str, bleed: str | None = None) -> Self:
        try:
            width, height = page_sides(page)
        except ValueError as rule:
            raise StoryloomError(
                f"The page {rule}", ExportProblem.WRONG_OPTION, option="page"
            ) from None
        return cls(width, height, option_length("bleed", bleed or "0", _MOST_BLEED_MILLIMETRES))

    @property
    def trim(self) -> Rect:
        return Rect(self.bleed, self.bleed, self.width, self.height)

    def canvas(self, items: list[Item]) -> Canvas:
        return Canvas(self.width + 2 * self.bleed, self.height + 2 * self.bleed, items, self.trim)


def option_length(option: str, typed: str, most_millimetres: int) -> float:
    """Returns the points in an option's value, such as `3mm`."""
    try:
        return length_in_points(f"The {option}", typed, most_millimetres)
    except StoryloomError as error:
        raise StoryloomError(
            error.problem.sentence, ExportProblem.WRONG_OPTION, option=option
        ) from None
