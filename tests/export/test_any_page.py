"""Every allowed page can be laid out, whatever the pictures' shapes and the title's length."""

from itertools import combinations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from storyloom.export.formats import export
from storyloom.export.layouts.cover import back_cover, front_cover, wraparound
from storyloom.export.layouts.picture_book import interior
from storyloom.export.page_size import PageSize
from storyloom.export.panels.board import board
from storyloom.export.panels.comic import comic
from storyloom.export.typesetting.fonts import FontSet
from tests.books import book_of, ink, is_inside, words

LONG = "Ann Lee and " * 400
SCENES = [
    {"layout": layout, "caption": "Dawn.", "dialogue": "Pip: Hello."}
    for layout in ("full", "below", "facing", "spread")
]

sides = st.sampled_from([80, 600]) | st.integers(80, 600)
pages = st.builds("{}x{}mm".format, sides, sides)
names = st.sampled_from(["", "Ann Lee", LONG, "x" * 300, "\N{ZERO WIDTH SPACE}"])
shapes = st.sampled_from([(64, 64), (96, 54), (30, 90), (900, 8)])


def assert_pictures_are_on_their_pages(canvases):
    for canvas in canvases:
        for picture in canvas.pictures:
            seen = picture.visible
            assert min(seen.width, seen.height) > 0
            assert min(seen.x, seen.y) > -0.01
            assert seen.right < canvas.width + 0.01
            assert seen.bottom < canvas.height + 0.01


@given(pages, names, names, shapes, st.none() | st.integers(1, 12))
@example("80x600mm", "Crossing", "", (64, 64), None)
@example("comic", "Crossing", LONG, (64, 64), None)
def test_a_comic(tmp_path_factory, page, title, author, shape, panels):
    book = book_of(tmp_path_factory.mktemp("book"), SCENES * 3, shape, title, author=author)
    canvases = list(comic(book, PageSize.parse(page), FontSet(), panels))
    assert_pictures_are_on_their_pages(canvases)
    frames = [picture.visible for picture in canvases[0].pictures]
    assert not any(one.overlaps(other) for one, other in combinations(frames, 2))
    if title and author:
        byline = canvases[0].texts[1]
        assert words(byline).replace(" ", "") == author.replace(" ", "")
        assert byline.box.bottom <= frames[0].y


@settings(max_examples=20)
@given(pages, names, names, shapes, st.sampled_from([3, 6]))
@example("a4", "Crossing", LONG, (64, 64), 6)
def test_a_board(tmp_path_factory, page, title, author, shape, panels):
    book = book_of(tmp_path_factory.mktemp("book"), SCENES[:1], shape, title, author=author)
    paper = PageSize.parse(page)
    canvases = list(board(book, paper, FontSet(), panels))
    assert_pictures_are_on_their_pages(canvases)
    assert is_inside(ink(canvases[0].texts[1]), paper.trim)  # the line that names the author


@pytest.mark.filterwarnings("ignore:The text of page")
@settings(max_examples=8)
@given(pages, names, names, shapes)
def test_a_picture_book(tmp_path_factory, page, title, author, shape):
    book = book_of(
        tmp_path_factory.mktemp("book"), SCENES, shape, title, author=author, blurb="Read it."
    )
    paper = PageSize.parse(page)
    fonts = FontSet()
    covers = [
        front_cover(book, paper, fonts),
        back_cover(book, paper, fonts),
        wraparound(book, paper, fonts, 20, True),
    ]
    assert_pictures_are_on_their_pages([*interior(book, paper, fonts).pages, *covers])


@pytest.mark.filterwarnings("ignore::storyloom.errors.StoryloomWarning")
@pytest.mark.parametrize("page", ["80x600mm", "600x80mm"])
@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("b.pdf", "book"),
        ("b.pdf", "board"),
        ("b.pdf", "comic"),
        ("b.cbz", "comic"),
        ("b.epub", None),
    ],
)
def test_the_most_extreme_pages_are_written(tmp_path, name, layout, page):
    book = book_of(tmp_path, SCENES[:1], title="\N{ZERO WIDTH SPACE}", author=LONG)
    export(book, tmp_path / name, layout=layout, page=page)
    assert (tmp_path / name).stat().st_size > 1000
