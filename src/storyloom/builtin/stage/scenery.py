"""Draws the stage's places and props, and whole pictures with figures in them."""

from random import Random

from PIL import Image, ImageDraw

from storyloom.builtin.stage.figures import draw_figure
from storyloom.builtin.stage.pen import INK, ZOOM, Pen
from storyloom.builtin.stage.world import GROUND, SIZE, WIDTH, Picture

_SKY_AND_GROUND = {
    "snow": ("#b5c9ea", "#e9f1fb"),
    "sea": ("#aee6f7", "#f3e0a6"),
    "forest": ("#9ed19a", "#3c7c45"),
    "desert": ("#ffd9a8", "#dfae5c"),
    "city": ("#d9d1ec", "#6f6c80"),
    "night": ("#222a66", "#39477f"),
}


def render(picture: Picture) -> Image.Image:
    image = Image.new("RGB", (WIDTH * ZOOM, WIDTH * ZOOM))
    canvas = ImageDraw.Draw(image)
    _place(Pen(canvas), picture.place, Random(picture.scenery_seed))
    for figure in picture.figures:
        draw_figure(canvas, figure)
    _prop(Pen(canvas, picture.prop_x, GROUND), picture.prop)
    return image.reduce(WIDTH * ZOOM // SIZE)


def _place(pen: Pen, place: str, rng: Random) -> None:
    sky, ground = _SKY_AND_GROUND[place]
    horizon = rng.uniform(80, 92)
    pen.box(0, 0, WIDTH, WIDTH, sky)
    if place in ("sea", "desert", "night"):
        light = "#fff6c9" if place == "night" else "#ffd84d"
        pen.oval(rng.choice((18, 110)), rng.uniform(14, 24), 9, 9, light)
    if place == "sea":
        pen.box(0, horizon - 26, WIDTH, horizon, "#2fa5cf")
    for x in (rng.uniform(4, 24), rng.uniform(104, 124)):
        top = rng.uniform(30, 50)
        if place == "snow":
            pen.shape([(x - 14, horizon), (x, top), (x + 14, horizon)], "#4f8f86")
        elif place == "forest":
            pen.box(x - 4, 10, x + 4, horizon, "#6a4630")
            pen.oval(x, top - 22, 26, 20, "#2b6b45")
        elif place == "desert":
            pen.shape([(x - 30, horizon), (x, top + 18), (x + 30, horizon)], "#c98d46")
        elif place == "city":
            pen.box(x - 16, top - 16, x + 16, horizon, rng.choice(("#b9838b", "#7f9fbf")))
            for window in range(6):
                floor, column = divmod(window, 2)
                left = x - 10 + 13 * column
                up = top - 10 + 13 * floor
                pen.box(left, up, left + 7, up + 7, "#fbf0b0")
    pen.box(0, horizon, WIDTH, WIDTH, ground)


def _prop(pen: Pen, prop: str | None) -> None:
    if prop == "ball":
        pen.oval(0, -8, 8, 8, "#ffffff", ink=True)
        pen.oval(0, -8, 3.2, 7.4, "#f0483e")
    elif prop == "balloon":
        pen.shape([(0, -62), (-1, -30)], INK, ink=True)
        pen.oval(0, -70, 8, 10, "#ff3d8b", ink=True)
    elif prop == "cake":
        pen.box(-1, -20, 1, -12, "#ffe14a", ink=True)
        pen.box(-9, -12, 9, 0, "#6b3a22", ink=True)
        pen.box(-8.4, -11.4, 8.4, -7.5, "#ffd7e8")
