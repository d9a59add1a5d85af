"""Places a comic panel's caption and speech balloons, so that they are read in order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from storyloom.export.canvas import BLACK, WHITE, Item, Picture, Point, Rect, Shape, Text
from storyloom.export.typesetting.fonts import SANS_BOLD, SANS_ITALIC, FontSet
from storyloom.export.typesetting.lines import Line, Passage
from storyloom.story.dialogue import Speech
from storyloom.story.regions import Box

_CAPTION_FILL = "#fff3c4"
_LEADING = 1.15
_SQUARENESS = 2.8  # the exponent of the superellipse: 2 is an ellipse
_HEAD_HEIGHT = 0.45  # how far down its region a speaker's mouth is taken to be


@dataclass(frozen=True)
class Balloon:
    """A speech, or with no `speech` the panel's caption."""

    box: Rect
    lines: Sequence[Line]
    speech: Speech | None = None
    target: Point | None = None


def place(
    picture: Picture,
    caption: str,
    speeches: Sequence[Speech],
    fonts: FontSet,
    size: float,
    right_to_left: bool = False,
) -> list[Balloon]:
    """Each balloon goes over its speaker, as high as it can without being read too early."""
    room, placed = picture.visible.inset(0.45 * size), list[Balloon]()
    if caption:
        lines = Passage(caption, fonts, SANS_ITALIC).balanced(room.width / size - 1.2)
        width, height = _extent(lines, size)
        x = room.right - width - 1.2 * size if right_to_left else room.x
        placed.append(Balloon(Rect(x, room.y, width + 1.2 * size, height + 0.7 * size), lines))
    balloons = [_balloon(speech, picture, room, fonts, size) for speech in speeches]
    by_hand = [own for own, speech in zip(balloons, speeches, strict=True) if speech.balloon]
    previous = placed[0].box if placed else None
    for balloon in balloons:
        if balloon not in by_hand:
            box = balloon.box
            if previous:
                leads = (box.centre[0] - previous.centre[0]) * (-1 if right_to_left else 1) < 0
                box = box._replace(y=previous.y + (0.75 if leads else 0.2) * previous.height)
            for other in sorted((*placed, *by_hand), key=lambda own: own.box.y):
                gap = (1.5 if other.target else 0.25) * size  # room for its tail
                if box.overlaps(other.box._replace(height=other.box.height + gap - 0.01)):
                    box = box._replace(y=other.box.bottom + gap)
            balloon, previous = replace(balloon, box=box), box
        placed.append(balloon)
    return placed


def drawn(balloons: Sequence[Balloon], size: float) -> Iterator[Item]:
    thickness = size / 10
    for balloon in balloons:
        box = balloon.box
        if balloon.speech is None:
            yield Shape(box.corners, _CAPTION_FILL, BLACK, thickness)
        else:
            outlines = [box.corners if balloon.speech.is_unseen else _superellipse(box)]
            if balloon.target:
                # A tail that reached another balloon would seem to join the two.
                near = [own.box.inset(-0.4 * size) for own in balloons if own is not balloon]
                tails = [_tail(box, balloon.target, size, reach) for reach in (3, 2, 1)]
                clear = (t for t in tails if not any(Rect(*t[1], 0, 0).overlaps(b) for b in near))
                outlines.append(next(clear, tails[-1]))
            # The fills cover the inner half of each line, and so join the tail to the balloon.
            yield from (Shape(points, None, BLACK, 2 * thickness) for points in outlines)
            yield from (Shape(points, WHITE) for points in outlines)
        x, y, width, _ = box.centred(*_extent(balloon.lines, size))
        is_speech = balloon.speech is not None
        yield Text(
            balloon.lines, x, y, width, size, BLACK, "centre" if is_speech else "start", _LEADING
        )


def _balloon(speech: Speech, picture: Picture, room: Rect, fonts: FontSet, size: float) -> Balloon:
    passage, growth = Passage(speech.text, fonts, SANS_BOLD), 2 ** (1 / _SQUARENESS) - 0.06
    widest = room.width / size / growth - 1
    # About three times as wide as it is high.
    lines = passage.balanced(min(widest, max(passage.longest_word, 2.2 * passage.length**0.5)))
    width, height = (side * growth + 0.8 * size for side in _extent(lines, size))
    region = None if speech.is_unseen else _region_of(speech, picture.page.regions)
    target = None
    if speech.tail:
        target = picture.box.at(*speech.tail)
    elif region:
        left, top, right, bottom = region
        target = picture.box.at((left + right) / 2, top + _HEAD_HEIGHT * (bottom - top))
    # With no speaker in the picture it goes to one side, clear of the other balloons' tails.
    aside = room.at(0 if lines[0].is_rtl else 1, 0)
    centre = picture.box.at(*speech.balloon) if speech.balloon else (target or aside)
    y = centre[1] - height / 2 if speech.balloon else room.y
    box = Rect(centre[0] - width / 2, y, width, height).moved_inside(room)
    return Balloon(box, lines, speech, target)


def _region_of(speech: Speech, regions: Mapping[str, Box]) -> Box | None:
    if not speech.name and len(regions) == 1:
        return next(iter(regions.values()))
    return {name.casefold(): box for name, box in regions.items()}.get(speech.name.casefold())


def _extent(lines: Sequence[Line], size: float) -> tuple[float, float]:
    return max(line.width for line in lines) * size, len(lines) * _LEADING * size


def _superellipse(box: Rect) -> list[Point]:
    def fraction(cosine: float) -> float:
        return 0.5 + math.copysign(abs(cosine) ** (2 / _SQUARENESS), cosine) / 2

    angles = (math.tau * step / 96 for step in range(96))
    return [box.at(fraction(math.cos(angle)), fraction(math.sin(angle))) for angle in angles]


def _tail(box: Rect, target: Point, size: float, reach: float) -> list[Point]:
    """A triangle from inside the balloon. It points at the target, and stops short of it."""
    x, y = box.centre
    x += max(-0.25, min(0.25, (target[0] - x) / box.width)) * box.width
    angle = math.atan2(target[1] - y, target[0] - x)
    across, down = math.cos(angle), math.sin(angle)
    spare = box.width / 2 - abs(x - box.centre[0])
    edge = min(spare / max(abs(across), 1e-6), box.height / 2 / max(abs(down), 1e-6))
    length = edge + max(size, min(reach * size, 0.55 * (math.dist((x, y), target) - edge)))
    half = min(0.45 * size * length / (length - edge), 0.4 * min(box.width, box.height))
    return [
        (x - down * half, y + across * half),
        (x + across * length, y + down * length),
        (x + down * half, y - across * half),
    ]
