"""Places a comic panel's caption and speech balloons, so that they are read in order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from storyloom.export.canvas import (
    BLACK,
    WHITE,
    Alignment,
    Item,
    Picture,
    Point,
    Rect,
    Shape,
    Text,
)
from storyloom.export.typesetting.fonts import SANS_BOLD, SANS_ITALIC, FontSet
from storyloom.export.typesetting.lines import Line, Passage
from storyloom.story.dialogue import Speech
from storyloom.story.regions import Box
from storyloom.story.styled_text import StyledText

_CAPTION_FILL = "#fff3c4"
_LEADING = 1.15
_SQUARENESS = 2.8  # the exponent of the superellipse: 2 is an ellipse
_GROWTH = 2 ** (1 / _SQUARENESS) - 0.06  # how much larger a balloon is than its text
_HEAD_HEIGHT = 0.45  # how far down its region a speaker's mouth is taken to be


class Spoken(NamedTuple):
    """A speech, and as much of its text as goes in one balloon."""

    speech: Speech
    words: StyledText


@dataclass(frozen=True)
class Balloon:
    """A speech, or with no `speech` the panel's caption."""

    box: Rect
    lines: Sequence[Line]
    speech: Speech | None = None
    target: Point | None = None

    @property
    def is_placed_by_hand(self) -> bool:
        return bool(self.speech and self.speech.balloon)


def place(
    picture: Picture,
    caption: StyledText,
    speeches: Sequence[Spoken],
    fonts: FontSet,
    size: float,
    right_to_left: bool = False,
) -> list[Balloon]:
    """Each balloon goes over its speaker, as high as it can without being read too early."""
    room = picture.visible.inset(0.45 * size)
    placed = []
    previous = None
    if caption:
        placed.append(_caption(caption, room, fonts, size, right_to_left))
        previous = placed[0].box
    balloons = [_balloon(spoken, picture, room, fonts, size) for spoken in speeches]
    by_hand = [balloon for balloon in balloons if balloon.is_placed_by_hand]
    for balloon in balloons:
        if balloon.is_placed_by_hand:
            placed.append(balloon)
            continue
        box = balloon.box
        if previous:
            box = _read_after(box, previous, right_to_left)
        box = _clear_of(box, [*placed, *by_hand], size)
        placed.append(replace(balloon, box=box))
        previous = box
    return placed


def drawn(balloons: Sequence[Balloon], size: float) -> Iterator[Item]:
    thickness = size / 10
    for balloon in balloons:
        box = balloon.box
        align: Alignment
        if balloon.speech is None:
            align = "start"
            yield Shape(box.corners, _CAPTION_FILL, BLACK, thickness)
        else:
            align = "centre"
            outlines = [box.corners if balloon.speech.is_unseen else _superellipse(box)]
            if balloon.target:
                others = [other for other in balloons if other is not balloon]
                outlines.append(_tail_clear_of(others, box, balloon.target, size))
            for points in outlines:
                yield Shape(points, None, BLACK, 2 * thickness)
            # The fills cover the inner half of each line, and so join the tail to the balloon.
            for points in outlines:
                yield Shape(points, WHITE)
        area = box.centred(*_extent(balloon.lines, size))
        yield Text(balloon.lines, area.x, area.y, area.width, size, BLACK, align, _LEADING)


def _read_after(box: Rect, previous: Rect, right_to_left: bool) -> Rect:
    """Lowers a balloon, and further if it is on the side from which reading starts."""
    if right_to_left:
        is_on_first_side = box.centre[0] > previous.centre[0]
    else:
        is_on_first_side = box.centre[0] < previous.centre[0]
    drop = 0.75 if is_on_first_side else 0.2
    return box._replace(y=previous.y + drop * previous.height)


def _clear_of(box: Rect, others: Sequence[Balloon], size: float) -> Rect:
    """Lowers a balloon until it covers no other, nor another's tail."""
    for other in sorted(others, key=lambda balloon: balloon.box.y):
        gap = 1.5 * size if other.target else 0.25 * size
        if box.overlaps(other.box._replace(height=other.box.height + gap - 0.01)):
            box = box._replace(y=other.box.bottom + gap)
    return box


def _caption(
    text: StyledText, room: Rect, fonts: FontSet, size: float, right_to_left: bool
) -> Balloon:
    lines = Passage(text, fonts, SANS_ITALIC).balanced(room.width / size - 1.2)
    width, height = _extent(lines, size)
    x = room.right - width - 1.2 * size if right_to_left else room.x
    return Balloon(Rect(x, room.y, width + 1.2 * size, height + 0.7 * size), lines)


def _balloon(spoken: Spoken, picture: Picture, room: Rect, fonts: FontSet, size: float) -> Balloon:
    speech = spoken.speech
    passage = Passage(spoken.words, fonts, SANS_BOLD)
    widest = room.width / size / _GROWTH - 1
    # About three times as wide as it is high.
    lines = passage.balanced(min(widest, max(passage.longest_word, 2.2 * passage.length**0.5)))
    text_width, text_height = _extent(lines, size)
    width = text_width * _GROWTH + 0.8 * size
    height = text_height * _GROWTH + 0.8 * size
    target = _target(speech, picture)
    top = room.y
    if speech.balloon:
        middle, y = picture.box.at(*speech.balloon)
        top = y - height / 2
    elif target:
        middle = target[0]
    else:
        # With no speaker in the picture it goes to one side, clear of the other balloons' tails.
        middle = room.x if lines[0].is_rtl else room.right
    box = Rect(middle - width / 2, top, width, height).moved_inside(room)
    return Balloon(box, lines, speech, target)


def _target(speech: Speech, picture: Picture) -> Point | None:
    """Where the tail points, if the speaker is in the picture."""
    if speech.tail:
        return picture.box.at(*speech.tail)
    region = _region_of(speech, picture.page.regions)
    if speech.is_unseen or region is None:
        return None
    left, top, right, bottom = region
    return picture.box.at((left + right) / 2, top + _HEAD_HEIGHT * (bottom - top))


def _region_of(speech: Speech, regions: Mapping[str, Box]) -> Box | None:
    if not speech.name and len(regions) == 1:
        return next(iter(regions.values()))
    by_name = {name.casefold(): box for name, box in regions.items()}
    return by_name.get(speech.name.casefold())


def _extent(lines: Sequence[Line], size: float) -> tuple[float, float]:
    width = max(line.width for line in lines) * size
    height = len(lines) * _LEADING * size
    return width, height


def _superellipse(box: Rect) -> list[Point]:
    def fraction(cosine: float) -> float:
        return 0.5 + math.copysign(abs(cosine) ** (2 / _SQUARENESS), cosine) / 2

    angles = (math.tau * step / 96 for step in range(96))
    return [box.at(fraction(math.cos(angle)), fraction(math.sin(angle))) for angle in angles]


def _tail_clear_of(others: Sequence[Balloon], box: Rect, target: Point, size: float) -> list[Point]:
    """A tail that reached another balloon would seem to join the two, so it is made shorter."""
    for reach in (3, 2):
        tail = _tail(box, target, size, reach)
        tip = Rect(*tail[1], 0, 0)
        if not any(tip.overlaps(other.box.inset(-0.4 * size)) for other in others):
            return tail
    return _tail(box, target, size, 1)


def _tail(box: Rect, target: Point, size: float, reach: float) -> list[Point]:
    """A triangle from inside the balloon. It points at the target, and stops short of it."""
    x, y = box.centre
    x += max(-0.25, min(0.25, (target[0] - x) / box.width)) * box.width
    angle = math.atan2(target[1] - y, target[0] - x)
    across = math.cos(angle)
    down = math.sin(angle)
    spare = box.width / 2 - abs(x - box.centre[0])
    edge = min(spare / max(abs(across), 1e-6), box.height / 2 / max(abs(down), 1e-6))
    length = edge + max(size, min(reach * size, 0.55 * (math.dist((x, y), target) - edge)))
    half = min(0.45 * size * length / (length - edge), 0.4 * min(box.width, box.height))
    return [
        (x - down * half, y + across * half),
        (x + across * length, y + down * length),
        (x + down * half, y - across * half),
    ]
