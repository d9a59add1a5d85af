"""Regions: the boxes in which a scene places its characters."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from storyloom.errors import excerpt, suggest

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the picture's width and height."""

WHOLE: Box = (0, 0, 1, 1)
_NAMED: dict[str, Box] = {
    "left": (0, 0, 0.5, 1),
    "right": (0.5, 0, 1, 1),
    "centre": (0.25, 0, 0.75, 1),
    "center": (0.25, 0, 0.75, 1),
    "top": (0, 0, 1, 0.5),
    "bottom": (0, 0.5, 1, 1),
}


def columns(count: int) -> list[Box]:
    return [(column / count, 0, (column + 1) / count, 1) for column in range(count)]


def _by_name(region: Any) -> Any:
    if isinstance(region, str) and region.strip().lower() in _NAMED:
        return _NAMED[region.strip().lower()]
    if isinstance(region, str) or (isinstance(region, list | tuple) and len(region) != 4):
        raise ValueError(
            f"{excerpt(str(region))} is not a region. {suggest(str(region), _NAMED)} "
            "Or give [left, top, right, bottom], each from 0 to 1."
        )
    return region


def _checked_box(box: Box) -> Box:
    left, top, right, bottom = box
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ValueError("give [left, top, right, bottom], in that order and each from 0 to 1.")
    return box


Region = Annotated[
    Box, BeforeValidator(_by_name, json_schema_input_type=str | Box), AfterValidator(_checked_box)
]
