"""Draws the stage's animals in their poses. The origin of each is between its hips."""

from typing import NamedTuple

from PIL.ImageDraw import ImageDraw

from storyloom.builtin.stage.pen import INK, Pen
from storyloom.builtin.stage.world import COATS, GROUND, SHIRTS, Figure

_WHITE = "#ffffff"


class _Pose(NamedTuple):
    """The hips' height above the ground, and angles in degrees."""

    body: float
    hip_height: float
    far_arm: float
    near_arm: float
    far_leg: float
    near_leg: float


_POSES = {
    "standing": _Pose(0, 20, -25, 25, -8, 8),
    "waving": _Pose(0, 20, -25, 125, -8, 8),
    "running": _Pose(24, 19, -80, 75, -62, 48),
    "jumping": _Pose(0, 38, -120, 120, -50, 50),
    "sitting": _Pose(-8, 5, 20, 50, 84, 94),
    "sleeping": _Pose(-84, 9, -5, 10, -4, 6),
}


def draw_figure(canvas: ImageDraw, figure: Figure) -> None:
    look = figure.look
    pose = _POSES[figure.action]
    asleep = figure.action == "sleeping"
    x = figure.x
    if asleep:
        # A body that lies down is moved along, so that its middle stays at the figure's position.
        x += 16 * figure.scale * figure.facing
    y = GROUND - pose.hip_height * figure.scale
    pen = Pen(canvas, x, y, figure.scale, figure.facing, pose.body)
    coat = COATS[look.coat]
    _tail(pen, look.species, coat)
    pen.limb((-8, -19), pose.far_arm, 16, 5, coat)
    pen.limb((-4, 0), pose.far_leg, 17, 6, coat)
    pen.limb((4, 0), pose.near_leg, 17, 6, coat)
    arm_length = 21 if figure.action == "waving" else 16
    pen.limb((8, -19), pose.near_arm, arm_length, 5, coat)
    shirt: list[tuple[float, float]] = [(-11, 2), (-10, -20), (-5, -25), (5, -25), (10, -20)]
    pen.shape([*shirt, (11, 2)], SHIRTS[look.shirt], ink=True)
    for side in (-1, 1):
        _ear(pen, look.species, coat, side)
    pen.oval(0, -36, 15, 13, coat, ink=True)
    _muzzle(pen, look.species)
    eye_radii = (2.6, 0.8) if asleep else (1.9, 2.4)
    for eye_x in (-3, 9):
        pen.oval(eye_x, -38, *eye_radii, INK)
    _hat(pen, look.hat)


def _tail(pen: Pen, species: str, coat: str) -> None:
    if species == "fox":
        pen.oval(-16, -4, 10, 5.5, coat, ink=True)
        pen.oval(-22, -4, 3.5, 3.2, _WHITE)
    elif species == "cat":
        pen.limb((-8, -2), -125, 17, 2.6, coat)
    else:
        pen.oval(-11, -2, 3.5, 3.5, coat, ink=True)


def _ear(pen: Pen, species: str, coat: str, side: int) -> None:
    if species == "fox":
        pen.shape([(side * 14, -38), (side * 17, -59), (side * 3, -47)], coat, ink=True)
        pen.shape([(side * 15.6, -51), (side * 17, -59), (side * 11, -54)], INK)
    elif species == "cat":
        pen.shape([(side * 14, -39), (side * 14, -53), (side * 4, -47)], coat, ink=True)
    elif species == "rabbit":
        pen.oval(side * 10, -55, 4, 13, coat, ink=True)
    else:
        pen.oval(side * 12.5, -47, 5.5, 5.5, coat, ink=True)


def _muzzle(pen: Pen, species: str) -> None:
    if species == "fox":
        pen.shape([(3, -34), (22, -32), (5, -25)], _WHITE, ink=True)
        pen.oval(21, -32, 2, 2, INK)
    elif species == "bear":
        pen.oval(4, -30.5, 6.5, 4.8, "#ffe9c8", ink=True)
        pen.oval(5, -32, 2.4, 1.7, INK)
    else:
        pen.oval(4, -31.5, 1.9, 1.4, "#c2305a")
    if species == "cat":
        for side in (-1, 1):
            root = (side * 10, -31)
            pen.shape([root, (side * 21, -34), root, (side * 21, -28)], INK, ink=True)


def _hat(pen: Pen, hat: str | None) -> None:
    if hat == "hat":
        pen.box(-6.5, -61, 6.5, -48, "#1fb5b0", ink=True)
        pen.box(-11, -49, 11, -46, "#1fb5b0", ink=True)
    elif hat == "crown":
        points: list[tuple[float, float]] = [(-9, -60), (-4, -54), (0, -62), (4, -54), (9, -60)]
        pen.shape([(-7, -47), *points, (7, -47)], "#ffd23e", ink=True)
