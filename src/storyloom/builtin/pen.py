"""Draws anti-aliased shapes, by drawing them large and scaling the result down."""

from PIL import Image, ImageDraw

Point = tuple[float, float]

INK = "#33283c"
_ZOOM = 8


class Pen:
    """Draws shapes in output pixel coordinates, outlined unless `bare` is set."""

    def __init__(self, width: int, height: int, outline: float = 0) -> None:
        self._image = Image.new("RGBA", (width * _ZOOM, height * _ZOOM))
        self._draw = ImageDraw.Draw(self._image)
        self._outline = outline

    def oval(self, x: float, y: float, rx: float, ry: float, fill: str, bare: bool = False) -> None:
        for grow, colour in self._layers(fill, bare):
            corners = [(x - rx - grow, y - ry - grow), (x + rx + grow, y + ry + grow)]
            self._draw.ellipse(_zoomed(corners), colour)

    def shape(self, points: list[Point], fill: str, bare: bool = False) -> None:
        if self._outline and not bare:
            self.line([*points, points[0]], 2 * self._outline, INK, bare=True)
        self._draw.polygon(_zoomed(points), fill)

    def box(self, left: float, top: float, right: float, bottom: float, fill: str) -> None:
        self.shape([(left, top), (right, top), (right, bottom), (left, bottom)], fill)

    def line(self, points: list[Point], width: float, fill: str, bare: bool = False) -> None:
        for grow, colour in self._layers(fill, bare):
            radius = width / 2 + grow
            self._draw.line(_zoomed(points), colour, round(2 * radius * _ZOOM))
            for x, y in points:
                self.oval(x, y, radius, radius, colour, bare=True)

    def finish(self) -> Image.Image:
        return self._image.reduce(_ZOOM)

    def _layers(self, fill: str, bare: bool) -> list[tuple[float, str]]:
        """Returns how far each layer reaches beyond the shape, and its colour, lowest first."""
        if self._outline and not bare:
            return [(self._outline, INK), (0, fill)]
        return [(0, fill)]


def _zoomed(points: list[Point]) -> list[Point]:
    return [(x * _ZOOM, y * _ZOOM) for x, y in points]
