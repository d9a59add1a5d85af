"""Exports an animatic: a video that holds each picture for its duration, with subtitles."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

from storyloom.errors import StoryloomError, listed, needs_extra, warn
from storyloom.export.book import Book, Page
from storyloom.export.canvas import BLACK, WHITE, Canvas, Item, Picture, Rect, Shape, Text
from storyloom.export.raster import rendered
from storyloom.export.typesetting.fonts import SANS_BOLD, FontSet
from storyloom.export.typesetting.lines import Line, Passage, attributed
from storyloom.files import outputs
from storyloom.story.styled_text import styled

FRAME_RATE = 24
MOST_HOURS = 3
_USUAL_SECONDS = 3
_LETTERS_A_SECOND = 15  # a comfortable speed for reading subtitles
_PIXELS = 1280 * 720
_BT_709 = 1


@dataclass(frozen=True)
class _Still:
    """A picture with one subtitle, and the numbers of the frames that show it."""

    page: Page
    subtitle: list[Line]
    frames: range


def export_video(
    book: Book,
    file: Path,
    font: Sequence[Path] = (),
    on_progress: Callable[[int, int], object] | None = None,
) -> None:
    """`on_progress` is given the frames that are done, and the frames in all."""
    with needs_extra("video", "An .mp4 export"):
        import av

    fonts = FontSet(font, book.language)
    width, height = _screen_size(book)
    screen = Rect(0, 0, width, height)
    type_size = math.sqrt(_PIXELS) / 28
    stills = _stills(book, fonts, 0.86 * width / type_size)
    frame_count = stills[-1].frames.stop
    _check_length(frame_count / FRAME_RATE)
    # PyAV gets the file's name. Given a stream, it prints a traceback when a write fails.
    with outputs.writing(file) as stream, av.open(stream.name, "w", format="mp4") as container:
        track = container.add_stream("libx264", FRAME_RATE, {"preset": "veryfast", "crf": "20"})
        track.width = width
        track.height = height
        track.pix_fmt = "yuv420p"
        # Without these, players guess the colours' standard from the size.
        track.codec_context.colorspace = _BT_709
        track.codec_context.color_primaries = _BT_709
        track.codec_context.color_trc = _BT_709
        for still in stills:
            picture = Picture.within(still.page, screen)
            canvas = Canvas(width, height, [picture, *_drawn(still.subtitle, screen, type_size)])
            image = av.VideoFrame.from_image(rendered(canvas, paper=BLACK))  # type: ignore[no-untyped-call]
            frame = image.reformat(format="yuv420p", dst_colorspace="ITU709")
            for number in still.frames:
                frame.pts = number
                container.mux(track.encode(frame))
                if on_progress:
                    on_progress(number + 1, frame_count)
        container.mux(track.encode())
    fonts.warn_of_missing_glyphs()


def _screen_size(book: Book) -> tuple[int, int]:
    """H.264 needs an even width and height."""
    aspect = min(max(book.usual_aspect, 0.25), 4)
    width = math.sqrt(_PIXELS * aspect)
    height = math.sqrt(_PIXELS / aspect)
    return 2 * round(width / 2), 2 * round(height / 2)


def _check_length(seconds: float) -> None:
    if seconds > MOST_HOURS * 3600:
        raise StoryloomError(
            f"The animatic would last {timedelta(seconds=math.ceil(seconds))}, and the limit is "
            f"{MOST_HOURS} hours. Shorten the shots' durations, or divide the story."
        )


def _stills(book: Book, fonts: FontSet, subtitle_width: float) -> list[_Still]:
    """Shares each shot's time among its subtitles. `subtitle_width` is in ems."""
    stills = []
    hurried = []
    shot_starts = 0.0  # in seconds
    next_frame = 0
    for page, number in zip(book.pages, book.shot_numbers, strict=True):
        subtitles = list(_subtitles(page, fonts, subtitle_width)) if book.captions else []
        if not subtitles:
            subtitles = [[]]
        lengths = [sum(len(line.text) for line in subtitle) for subtitle in subtitles]
        seconds_to_read = sum(lengths) / _LETTERS_A_SECOND
        seconds = page.scene.duration or max(_USUAL_SECONDS, seconds_to_read)
        if seconds_to_read > max(2 * seconds, 1):
            hurried.append(number)
        # Even one word takes a moment to read.
        weights = [length + _LETTERS_A_SECOND for length in lengths]
        for subtitle, weight_so_far in zip(subtitles, accumulate(weights), strict=True):
            ends = shot_starts + seconds * weight_so_far / sum(weights)
            stop = max(next_frame + 1, round(ends * FRAME_RATE))
            stills.append(_Still(page, subtitle, range(next_frame, stop)))
            next_frame = stop
        shot_starts += seconds
    if hurried:
        warn(f"The subtitles pass too quickly to read in shot {listed(hurried, 8)}. Lengthen it.")
    return stills


def _subtitles(page: Page, fonts: FontSet, width: float) -> Iterator[list[Line]]:
    """Yields the caption and then the dialogue, two lines at a time."""
    spoken = [attributed(speech.name.upper(), styled(speech.text)) for speech in page.dialogue]
    for text in (styled(page.caption), *spoken):
        lines = [line for line in Passage(text, fonts, SANS_BOLD).balanced(width) if line.runs]
        for start in range(0, len(lines), 2):
            yield lines[start : start + 2]


def _drawn(lines: list[Line], screen: Rect, size: float) -> list[Item]:
    if not lines:
        return []
    width = (max(line.width for line in lines) + 1) * size
    height = len(lines) * 1.3 * size
    box = screen.centred(width, height)._replace(y=screen.bottom - height - size)
    return [
        Shape(box.inset(-0.1 * size).corners, BLACK),
        Text(lines, box.x, box.y, box.width, size, WHITE, "centre"),
    ]
