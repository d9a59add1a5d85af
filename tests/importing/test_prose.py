import textwrap
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import odfdo
import pytest
from docx.oxml import parse_xml

PAGES = [
    "Once there was a red fox named Pip. Pip lived at the edge of the forest, in a house with a "
    "green door and a very small window.",
    "One morning Pip met Olive, a blue owl, by the sea.\n\n\u201cWhere to?\u201d asked Olive.",
    "She flew up,\nshe flew down,\nshe flew over the town.",
]
TEXT = "Pip's Walk\nby Ann Lee\n\n" + "\n\n***\n\n".join(PAGES)


def check(result):
    assert (result.story.title, result.story.author) == ("Pip's Walk", "Ann Lee")
    assert result.each("caption") == PAGES
    # The sentence that introduces Olive also names Pip.
    assert result.looks == {"Pip": "Once there was a red fox named Pip.", "Olive": "a character"}
    assert "3 prompts" in result.out
    assert len(set(result.each("id"))) == 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.txt", TEXT),
        ("m.txt", TEXT.replace("\n", " \r\n").encode("utf-16")),
        ("m.txt", TEXT.replace("\n\n***\n\n", "\f") + "\x1a"),
        ("m.txt", TEXT.replace(PAGES[0], textwrap.fill(PAGES[0], 64))),
        ("m.txt", TEXT.replace("***\n\n", "[Pages 4-5] ")),
        ("m.txt", TEXT.replace("***\n", "Page 2:")),
        ("m.txt", f"Legal.\n*** START OF THE EBOOK ***\n{TEXT}\n*** END OF THE EBOOK ***\nLegal."),
        ("m.md", "# " + TEXT.replace("\n\n***", "\n---")),
        (
            "m.md",
            TEXT.replace("***", "## Page 2")
            .replace("Pip's Walk\nby", "---\ntitle: Pip's Walk\nauthor:")
            .replace("Lee\n", "Lee\n---\n"),
        ),
    ],
    ids=range(9),
)
def test_text_is_divided_at_the_author_s_breaks_and_keeps_its_words(imported, name, content):
    check(imported(name, content))


def test_word(imported):
    document = docx.Document()
    document.add_heading("Pip's Walk", 0)
    document.add_paragraph("by Ann Lee")
    first = document.add_paragraph(PAGES[0].removesuffix(" window."))
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    for tracked in (
        f"<w:del {space}><w:r><w:delText> chimney.</w:delText></w:r></w:del>",
        f'<w:ins {space}><w:r><w:t xml:space="preserve"> window.</w:t></w:r></w:ins>',
    ):
        first._p.append(parse_xml(tracked))
    document.add_page_break()
    for paragraph in PAGES[1].split("\n\n"):
        document.add_paragraph(paragraph)
    document.add_paragraph(PAGES[2]).paragraph_format.page_break_before = True
    document.save("m.docx")
    check(imported("m.docx"))


def test_open_document(imported):
    document = odfdo.Document("text")
    document.body.clear()
    document.insert_style(odfdo.Style("paragraph", name="P1", break_before="page"), automatic=True)
    document.body.extend([odfdo.Header(1, "Pip's Walk"), odfdo.Paragraph("by Ann Lee")])
    for page in PAGES:
        for number, text in enumerate(page.split("\n\n")):
            document.body.append(odfdo.Paragraph(text, style=None if number else "P1"))
    document.save("m.odt")
    check(imported("m.odt"))


def test_an_imported_manuscript_draws_as_it_is(imported, author):
    imported("m.txt", TEXT)
    author("draw", "story.yaml", "--out=book", "--model=builtin", "--steps=1", "--method=plain")
    assert len(author.frames()) == 3


def test_an_art_note_is_the_prompt_and_no_part_of_the_caption(imported):
    text = "It was cold.\n\n[Illustration: snow. Lots of it]\n\nIt was dark. It was late."
    for flags in ([], ["--pages=2"]):
        result = imported("m.txt", text, *flags)
        assert result.each("caption") == ["It was cold.", "It was dark. It was late."]
        assert result.each("prompt")[0] == "snow. Lots of it"
        assert "1 prompt" in result.out


def test_text_that_yaml_or_a_prompt_would_misread_stays_text(imported):
    words = 'Then--oh: door #4 (red)1.3, "no" & {a|b} \U0001f98a.'
    result = imported("m.txt", f"{words}\n\n- null\n\n{'A long day. ' * 600}")
    assert result.each("caption")[:2] == [words, "- null"]
    assert not {*"(){}|"} & {*result.each("prompt")[0]}
    assert " ".join(result.each("caption")[2:]) == ("A long day. " * 600).strip()


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("m.txt", TEXT, ["--pages=99"], "too few for 99 pages"),
        ("m.txt", "", [], "no text"),
        ("m.txt", b"\x00\x01\x02\x81\xff", [], "Save it as text"),
        ("m.txt", "One.\nTwo\x07.", [], "line 2: there is a control"),
        ("m.txt", "Word. " * 200_000, [], "over 1 MB"),
        ("m.txt", "Word.\n\n" * 1001, [], "Give --pages N"),
        ("m.docx", "not a zip", [], "Open it and save it again"),
        ("m.doc", b"\xd0\xcf\x11\xe0", [], "Save it as .docx"),
        ("m.html", "<p>Pip ran.</p>", [], "save it as .docx"),
        ("m.txt", "<!DOCTYPE html>\n<html><p>Pip ran.</p>", [], "is a web page"),
        ("m.json", '{"scenes": ["x"]}', [], "a story file already"),
        ("absent.txt", None, [], "No such file"),
        ("m.txt", TEXT, ["--kind=prosa"], "Did you mean 'prose'"),
    ],
    ids=range(13),
)
def test_bad_input(refused, name, content, flags, message):
    assert message in refused(name, content, *flags)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"word/document.xml": b"<a>" + b" " * 11_000_000}, "over 10 MB of XML"),
        ({f"{n}.xml": b"" for n in range(2001)}, "over 2000 parts"),
        ({"content.bin": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'.encode("utf-16")}, "entities"),
        ({"other.txt": b"x"}, "is not really a"),
    ],
    ids=range(4),
)
@pytest.mark.parametrize("name", ["m.docx", "m.odt", "m.xlsx"])
def test_archives_past_a_limit_are_refused(refused, name, parts, message):
    with ZipFile(name, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for part, data in parts.items():
            archive.writestr(part, data)
    assert message in refused(name)


def test_a_story_that_was_not_imported_is_never_written_over(refused):
    Path("story.yaml").write_text("scenes: [mine]")
    assert "Give another --out" in refused("m.txt", TEXT)


@pytest.mark.parametrize(
    ("written", "caption"),
    [
        ('<p align="center">The waves break.</p>', "The waves break."),
        ("1. Wake up.\n2. Eat.", "1. Wake up.\n2. Eat."),
        ("- Who is there?\n- Me.", "- Who is there?\n- Me."),
        ("It said <beep> twice.<!-- cut? -->", "It said <beep> twice."),
        ("    Up,<br>and away.", "Up,\nand away."),
        ("A ~~red~~ blue <del>ship</del>boat.", "A blue boat."),
        ('Go<span style="display:none"> away</span>.', "Go."),
        ("<ruby>\u68ee<rt>\u3082\u308a</rt></ruby>\u3078", "\u68ee\u3078"),
        ("_Up_ <b>and</b> ***away***.[^1]\n\n[^1]: Far.", "*Up* **and** ***away***."),
        (r"A \*star\*.", r"A \*star\*."),
        ("2 * 3 in my_box.", "2 * 3 in my_box."),
        ("[Art: Pip (tiny) on a hill] He climbed.", "He climbed."),
    ],
)
def test_markdown_loses_only_its_markup(imported, written, caption):
    text = f'It began.\n\nSo it did.\n\n<div style="page-break-after: always"></div>\n\n{written}'
    assert imported("m.md", text).each("caption") == ["It began.\n\nSo it did.", caption]


def test_a_submission_s_front_matter_is_no_page(imported):
    front = "Ann Lee\nann@example.com\nAbout 400 words\n\nPip's Walk\n\nWritten and illustrated by"
    check(imported("m.txt", TEXT.replace("Pip's Walk\nby", front)))
    result = imported("m.txt", TEXT.replace("\nby", "\n\nA Winter Tale\n\nby", 1))
    assert (result.story.title, result.each("caption")) == ("Pip's Walk: A Winter Tale", PAGES)


def test_a_table_in_a_document_has_a_page_in_each_row(imported):
    rows = [["Page", "Text", "Illustration"], ["1", "Pip woke.", "a den"], ["2", "Pip ran.", ""]]
    word, libre = docx.Document(), odfdo.Document("text")
    word.add_heading("Pip's Walk", 0)
    for cells, row in zip(word.add_table(3, 3).rows, rows, strict=True):
        for cell, text in zip(cells.cells, row, strict=True):
            cell.text = text
    word.save("m.docx")
    libre.body.clear()
    (table := odfdo.Table("pages")).set_values(rows)
    libre.body.extend([odfdo.Header(1, "Pip's Walk"), table])
    libre.save("m.odt")
    for result in (imported("m.docx"), imported("m.odt")):
        assert (result.story.title, result.story.settings.size) == ("Pip's Walk", None)
        assert result.each("caption") == ["Pip woke.", "Pip ran."]
        assert result.each("prompt") == ["a den", "Pip ran."]
