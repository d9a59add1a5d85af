"""Shares a scene's caption and dialogue among as many comic panels as they need."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from icu4py.breakers import CharacterBreaker, LineBreaker

from storyloom.export.book import Page
from storyloom.export.canvas import BLACK, Item, Picture, Rect, Shape
from storyloom.export.panels import balloons
from storyloom.export.panels.balloons import Spoken
from storyloom.export.typesetting.fonts import FontSet
from storyloom.story.styled_text import StyledText, styled

_WORDS_SHARE = 0.42  # how far down a panel its balloons may reach


@dataclass(frozen=True)
class Panel:
    page: Page
    caption: StyledText = field(default_factory=StyledText)
    speeches: tuple[Spoken, ...] = ()


@dataclass(frozen=True)
class Lettering:
    fonts: FontSet
    size: float
    right_to_left: bool

    def panels_of(self, page: Page, frame: Rect) -> Iterator[Panel]:
        """Repeats the picture until all the words have room, so that they never hide it."""
        waiting = deque[StyledText | Spoken]()
        for speech in page.dialogue:
            waiting.append(Spoken(speech, styled(speech.text)))
        if page.caption:
            waiting.appendleft(styled(page.caption))
        empty = Panel(page)
        panel = empty
        while waiting:
            words = waiting.popleft()
            if isinstance(words, StyledText):
                fuller = replace(panel, caption=panel.caption + words)
            else:
                fuller = replace(panel, speeches=(*panel.speeches, words))
            if self._fits(fuller, frame, self.size, _WORDS_SHARE):
                panel = fuller
            elif panel != empty:
                yield panel
                panel = empty
                waiting.appendleft(words)
            else:
                halves = _halves(words)
                waiting.extendleft(reversed(halves))
                if not halves:  # one letter is too large for this panel, and for any other
                    panel = fuller
        yield panel

    def drawn(self, panel: Panel, frame: Rect) -> list[Item]:
        size = self.size
        while size > 0.5 * self.size and not self._fits(panel, frame, size, _WORDS_SHARE + 0.1):
            size *= 0.93
        picture = Picture.filling(panel.page, frame)
        border = Shape(frame.corners, outline=BLACK, thickness=self.size / 6)
        return [picture, border, *balloons.drawn(self._placed(panel, frame, size), size)]

    def _placed(self, panel: Panel, frame: Rect, size: float) -> list[balloons.Balloon]:
        picture = Picture.filling(panel.page, frame)
        return balloons.place(
            picture, panel.caption, panel.speeches, self.fonts, size, self.right_to_left
        )

    def _fits(self, panel: Panel, frame: Rect, size: float, share: float) -> bool:
        """A balloon that was placed by hand may be anywhere in the panel."""
        for balloon in self._placed(panel, frame, size):
            lowest = frame.bottom if balloon.is_placed_by_hand else frame.y + share * frame.height
            if balloon.box.bottom > lowest:
                return False
        return True


def _halves(words: StyledText | Spoken) -> list[StyledText | Spoken]:
    """Returns nothing if the words are a single letter."""
    if isinstance(words, StyledText):
        return list(_halves_of_text(words))
    return [Spoken(words.speech, half) for half in _halves_of_text(words.words)]


def _halves_of_text(words: StyledText) -> list[StyledText]:
    """Splits near the middle, after a sentence or a clause if one ends there."""
    pieces = list(LineBreaker(words.text, "und"))
    if len(pieces) < 2:
        pieces = list(CharacterBreaker(words.text.rstrip(), "und"))
    if len(pieces) < 2:
        return []

    def cost(cut: int) -> float:
        return abs(cut / len(pieces) - 0.5) - _pause_after(pieces[cut - 1])

    best = min(range(1, len(pieces)), key=cost)
    middle = sum(map(len, pieces[:best]))
    return [words[:middle], words[middle:]]


def _pause_after(piece: str) -> float:
    ending = piece.rstrip(" \n\"'\u201d\u2019")[-1:]
    if ending in ".!?\u3002":
        return 0.25
    if ending in ",;:\uff0c":
        return 0.1
    return 0
