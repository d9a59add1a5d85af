import io
from itertools import combinations
from xml.etree import ElementTree
from zipfile import ZipFile

import av
import numpy as np
import pypdfium2
import pytest
from PIL import Image
from pypdf import PdfReader

from storyloom import StoryloomError, StoryloomWarning
from storyloom.export.canvas import Picture, Rect, Shape
from storyloom.export.formats import export
from storyloom.export.page_size import PageSize
from storyloom.export.panels import balloons
from storyloom.export.panels.board import board
from storyloom.export.panels.comic import comic
from storyloom.export.problems import ExportProblem
from storyloom.export.typesetting.fonts import FontSet
from storyloom.story.styled_text import styled
from tests.books import COLOURS, book_of, ink, is_inside, words

LONG = " ".join(f"w{n}" for n in range(400))
SHOT = {"shot": "CU", "dialogue": "Pip (softly): Hello {nb}", "notes": "Pan left.", "duration": 2.5}


@pytest.mark.parametrize(("panels", "pages"), [(3, 3), (6, 2)])
@pytest.mark.parametrize("page", ["a4", "letter-landscape"])
def test_a_board_shows_every_shot_s_facts(tmp_path, panels, pages, page):
    book = book_of(tmp_path, [SHOT | {"id": f"{n}a"} for n in range(7)])
    export(book, tmp_path / "b.pdf", layout="board", panels=panels, page=page)
    sheets = PdfReader(tmp_path / "b.pdf").pages
    assert (len(sheets), len(sheets[0].images)) == (pages, panels)
    assert (sheets[0].mediabox.width > sheets[0].mediabox.height) == (page != "a4")
    text = pypdfium2.PdfDocument(tmp_path / "b.pdf")[pages - 1].get_textpage().get_text_range()
    for fact in ("6A", "CU", "2.5 s", "action 6", "PIP (softly): Hello {nb}", "Pan left.", "0:18"):
        assert fact in text


@pytest.mark.parametrize("size", [(96, 54), (64, 64), (40, 96)])
@pytest.mark.parametrize(
    ("page", "panels"), [("a4", 3), ("a5", 6), ("a4-landscape", 3), ("a4-landscape", 6)]
)
def test_a_board_loses_no_word_and_overlaps_nothing(tmp_path, size, page, panels):
    book = book_of(tmp_path, [SHOT | {"notes": LONG, "shot": "a long lens " * 9}, SHOT], size)
    paper = PageSize.parse(page)
    canvases = list(board(book, paper, FontSet(), panels))
    everything = " ".join(words(text) for canvas in canvases for text in canvas.texts)
    assert [word for word in everything.split() if word[0] == "w"] == LONG.split()
    assert everything.count("lens") == 9
    for canvas in canvases:
        boxes = [*map(ink, canvas.texts), *(picture.box for picture in canvas.pictures)]
        assert all(is_inside(box, paper.trim.inset(10)) for box in boxes)
        assert [(a, b) for a, b in combinations(boxes, 2) if a.inset(1.5).overlaps(b)] == []


def placed(tmp_path, dialogue, caption="", **options):
    [page] = book_of(tmp_path, [{"dialogue": dialogue}], (64, 64)).pages
    picture = Picture.filling(page, Rect(0, 0, 300, 300))
    spoken = [balloons.Spoken(speech, styled(speech.text)) for speech in page.dialogue]
    return balloons.place(picture, styled(caption), spoken, FontSet(), 9, **options)


def test_balloons_are_in_reading_order_and_point_at_their_speakers(tmp_path):
    lines = ["Bo: First of all, hello.", "Pip: Second.", "Bo: Third.", "Pip (V.O.): Fourth."]
    caption, *spoken = found = placed(tmp_path, lines, "Later.")
    assert not any(one.box.overlaps(other.box) for one, other in combinations(found, 2))
    assert caption.box.y < spoken[0].box.y < spoken[1].box.y < spoken[2].box.y < spoken[3].box.y
    assert spoken[1].box.y > spoken[0].box.centre[1]  # being to the left, it must be well below
    assert [balloon.target and balloon.target[0] for balloon in spoken] == [225, 75, 225, None]


def test_a_balloon_and_its_tail_can_be_placed_by_hand(tmp_path):
    speech = {"speaker": "Pip", "text": "Here.", "balloon": [0.7, 0.8], "tail": [0.1, 0.8]}
    [balloon] = placed(tmp_path, [speech])
    assert balloon.box.centre == pytest.approx((210, 240))
    tail = next(
        s for s in balloons.drawn([balloon], 9) if isinstance(s, Shape) and len(s.points) == 3
    )
    x, y = tail.points[1]
    assert (x < balloon.box.x, y) == (True, pytest.approx(240))


@pytest.mark.parametrize("size", [(96, 54), (64, 64), (40, 96)])
def test_a_comic_repeats_a_picture_until_its_words_fit(tmp_path, size):
    half = LONG[: LONG.index(" w120")]
    scenes = [{"caption": half, "dialogue": [f"Bo: {half}", "Pip: w0"]}, {}]
    paper = PageSize.parse("comic")
    canvases = list(comic(book_of(tmp_path, scenes, size), paper, FontSet()))
    said = [text for canvas in canvases for text in canvas.texts if words(text)[0] == "w"]
    assert " ".join(map(words, said)) == f"{half} {half} w0"
    for canvas in canvases:
        frames = [picture.visible for picture in canvas.pictures]
        assert all(is_inside(frame, paper.trim) for frame in frames)
        assert not any(one.overlaps(other) for one, other in combinations(frames, 2))
        for text in canvas.texts:
            if text in said:
                assert any(is_inside(ink(text), frame) for frame in frames)


def test_a_comic_looks_the_same_as_pdf_and_cbz(tmp_path, monkeypatch):
    monkeypatch.setattr("storyloom.export.cbz._PAGE_PIXELS", 737)
    book = book_of(tmp_path, [{"caption": "Dawn.", "dialogue": "Pip: Hello there!"}] * 5, (64, 64))
    for name in ("c.pdf", "c.cbz"):
        export(book, tmp_path / name, layout="comic", panels=4)
    with ZipFile(tmp_path / "c.cbz") as archive:
        assert ElementTree.fromstring(archive.read("ComicInfo.xml")).findtext("PageCount") == "2"
        drawn = Image.open(io.BytesIO(archive.read("0001.png")))
    printed = (
        pypdfium2.PdfDocument(tmp_path / "c.pdf")[0].render(1).to_pil().crop((0, 0, *drawn.size))
    )
    small = [np.asarray(page.convert("RGB").reduce(6), float) for page in (drawn, printed)]
    assert np.abs(small[0] - small[1]).max() < 70


def test_an_animatic_holds_each_picture_for_its_duration_with_subtitles(tmp_path, monkeypatch):
    monkeypatch.setattr("storyloom.export.video._PIXELS", 320 * 180)
    scenes = [
        {"duration": 0.5},
        {"duration": 1.25, "dialogue": ["Pip: Go.", "Bo: No, not yet."]},
        {},
    ]
    export(book_of(tmp_path, scenes), tmp_path / "a.mp4")
    with av.open(tmp_path / "a.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
        assert video.duration / 1e6 == pytest.approx(0.5 + 1.25 + 3, abs=0.05)
    expected = [COLOURS[0]] * 12 + [COLOURS[1]] * 30 + [COLOURS[2]] * 72
    assert np.abs(np.array([frame[20, 20] for frame in frames], int) - expected).max() < 6
    dark = [int((frame[140:].max(2) < 50).sum()) for frame in frames]
    assert dark[11] == 0 == dark[42]
    assert 0 < dark[12] < dark[41]
    with pytest.warns(StoryloomWarning, match="too quickly to read in shot 1"):
        export(book_of(tmp_path, [{"duration": 0.5, "dialogue": LONG[:99]}]), tmp_path / "a.mp4")


def test_an_animatic_that_is_too_long_is_refused_before_any_encoding(tmp_path, monkeypatch):
    monkeypatch.delattr(av, "open")
    book = book_of(tmp_path, [{"duration": 600}] * 18 + [{"duration": 1}])
    with pytest.raises(StoryloomError, match="would last 3:00:01, and the limit is 3 hours"):
        export(book, tmp_path / "a.mp4")


def test_an_animatic_reports_its_progress(author, storyloom, tmp_path, monkeypatch):
    monkeypatch.setattr("storyloom.export.video._PIXELS", 320 * 180)
    steps = []
    book = book_of(tmp_path, [{"duration": 0.25}] * 2)
    export(book, tmp_path / "a.mp4", on_progress=lambda *step: steps.append(step))
    assert steps == [(frame, 12) for frame in range(1, 13)]
    author.draw(["at home"])
    assert "72/72" in storyloom("export", "book", "b.mp4").err


@pytest.mark.parametrize(
    ("name", "options", "kind", "option"),
    [
        ("b.pdf", {"layout": "bord"}, ExportProblem.WRONG_OPTION, "layout"),
        ("b.pdf", {"layout": "board", "panels": 4}, ExportProblem.WRONG_OPTION, "panels"),
        ("b.pdf", {"panels": 3}, ExportProblem.OPTION_NEEDS_DOCUMENT, "panels"),
        ("b.cbz", {"layout": "board"}, ExportProblem.WRONG_OPTION, "layout"),
        ("b.cbz", {"page": "a4"}, ExportProblem.OPTION_NEEDS_DOCUMENT, "page"),
        ("b.mp4", {"layout": "comic"}, ExportProblem.OPTION_DOES_NOT_APPLY, "layout"),
    ],
)
def test_options_that_do_not_apply_are_refused(tmp_path, name, options, kind, option):
    with pytest.raises(StoryloomError) as raised:
        export(book_of(tmp_path, [{}]), tmp_path / name, **options)
    problem = raised.value.problem
    assert (problem.kind, problem.details["option"]) == (kind, option)
    assert "--" not in problem.sentence
    assert not (tmp_path / name).exists()


def test_a_misspelt_layout_gets_a_suggestion(tmp_path):
    with pytest.raises(StoryloomError, match="Did you mean 'board'"):
        export(book_of(tmp_path, [{}]), tmp_path / "b.pdf", layout="bord")


def test_a_tail_stops_short_of_the_next_balloon(tmp_path):
    found = placed(tmp_path, ["Pip: Hello there, Bo.", "Bo: Hi.", "Pip: And goodbye."])
    tips = [s.points[1] for s in balloons.drawn(found, 9) if len(getattr(s, "points", "")) == 3]
    assert len(tips) == 6
    assert not any(Rect(*tip, 0, 0).overlaps(balloon.box) for tip in tips for balloon in found)


def test_the_author_and_a_speaker_who_is_in_no_picture_are_named(tmp_path):
    book = book_of(tmp_path, [{"dialogue": ["Radio: Storm.", "Pip: Oh."]}], author="Ann Lee")
    [page] = comic(book, PageSize.parse("a4"), FontSet(), 6)
    [sheet] = board(book, PageSize.parse("a4"), FontSet(), 6)
    assert {"Ann Lee", "Radio: Storm.", "Oh."} <= set(map(words, page.texts))
    assert any(words(text).startswith("Ann Lee") for text in sheet.texts)
