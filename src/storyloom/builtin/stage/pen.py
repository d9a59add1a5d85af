"""Draws shapes that are moved, scaled, mirrored and rotated together, as a posed body's are."""

import math
from dataclasses import dataclass

from PIL.ImageDraw import ImageDraw

from storyloom.builtin.pen import Point

INK = "#2b2333"
ZOOM = 3
"""Pixels to a unit on the canvas, which is scaled down afterwards to smooth the edges."""
_OVAL_POINTS = 20


@dataclass(frozen=True)
class Pen:
    """Draws relative to the origin `x`, `y`. A shape is outlined when `ink` is set."""

    canvas: ImageDraw
    x: float = 0
    y: float = 0
    scale: float = 1
    facing: int = 1
    degrees: float = 0

    def shape(self, points: list[Point], fill: str, ink: bool = False) -> None:
        placed = [self._on_canvas(point) for point in points]
        self.canvas.polygon(placed, fill)
        if ink:
            self.canvas.line([*placed, *placed[:2]], INK, round(1.3 * ZOOM))

    def oval(self, x: float, y: float, rx: float, ry: float, fill: str, ink: bool = False) -> None:
        angles = (math.tau * k / _OVAL_POINTS for k in range(_OVAL_POINTS))
        self.shape([(x + rx * math.cos(a), y + ry * math.sin(a)) for a in angles], fill, ink)

    def box(
        self, left: float, top: float, right: float, bottom: float, fill: str, ink: bool = False
    ) -> None:
        self.shape([(left, top), (right, top), (right, bottom), (left, bottom)], fill, ink)

    def limb(self, start: Point, degrees: float, length: float, width: float, fill: str) -> None:
        """Draws an outlined line with a round end. At 0 degrees it hangs straight down."""
        angle = math.radians(degrees)
        end = (start[0] + length * math.sin(angle), start[1] + length * math.cos(angle))
        line = [self._on_canvas(start), self._on_canvas(end)]
        for colour, thickness in ((INK, width + 2.4), (fill, width)):
            self.canvas.line(line, colour, round(thickness * self.scale * ZOOM))
            self.oval(*end, thickness / 2, thickness / 2, colour)

    def _on_canvas(self, point: Point) -> Point:
        angle = math.radians(self.degrees)
        x = point[0] * math.cos(angle) - point[1] * math.sin(angle)
        y = point[0] * math.sin(angle) + point[1] * math.cos(angle)
        return (self.x + x * self.scale * self.facing) * ZOOM, (self.y + y * self.scale) * ZOOM
