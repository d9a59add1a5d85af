"""Books of plain pictures, for testing exports without drawing."""

from PIL import Image

from storyloom.export.book import Book, Page
from storyloom.export.canvas import Rect
from storyloom.story import Scene

COLOURS = [(200, 40, 40), (40, 160, 60), (40, 60, 200), (220, 200, 40)]
TWO = {"Pip": (0, 0, 0.5, 1), "Bo": (0.5, 0, 1, 1)}


def book_of(folder, scenes, size=(96, 54), title="Crossing", **more):
    pages = []
    for number, keys in enumerate(scenes):
        scene = Scene.parse({"prompt": f"action {number}"} | keys)
        file = folder / f"{number}.png"
        Image.new("RGB", size, COLOURS[number % 4]).save(file)
        pages.append(
            Page(file, scene.caption or "", scene.prompt, f"alt {number}", scene, TWO, scene.layout)
        )
    return Book(title, tuple(pages), **more)


def words(text):
    return " ".join(line.text.strip() for line in text.lines)


def ink(text):
    """The rectangle that a text's letters take up."""
    runs = [(x, x + run.width * text.size) for run, x, _ in text.placed_runs()]
    left = min(start for start, _ in runs)
    right = max(end for _, end in runs)
    return Rect(left, text.y, right - left, text.height)


def is_inside(inner, outer):
    return (
        inner.inset(0.01).moved_inside(outer) == inner.inset(0.01)
        and inner.width <= outer.width + 0.02
    )
