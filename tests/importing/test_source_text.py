from pathlib import Path

import docx
import pytest

WORDS = "Il dit~: «~café~», 5~€~!"
FILES = {
    "m.txt": f"Le~Renard\n\nby Ann~Lee\n\nPage~1\n\n{WORDS}\n\nPage~2\n\nFin.",
    "m.md": f"#~Le~Renard\n\n~~{WORDS}\n\n---\n\nFin.",
    "s.csv": f'Title:~Le~Renard\nShot~No.,Description,Caption\n1,a~fox at home,~"{WORDS}"\n',
    "s.fountain": f"Title: Le~Renard\n\nINT.~HALL~-~DAY\n\nDR~ROY\n{WORDS}\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", FILES)
def test_printed_words_are_imported_as_typed(imported, name, encoding):
    spaced = imported(name, FILES[name].replace("~", " "))
    result = imported(name, FILES[name].replace("~", "\u00a0").encode(encoding))
    scene = result.story.scenes[0]
    assert (scene.caption or scene.dialogue[0].text) == WORDS.replace("~", "\u00a0")
    assert result.story.title == "Le\u00a0Renard"
    assert result.story.resolved_scenes == spaced.story.resolved_scenes


def test_a_second_import_keeps_the_author_s_non_breaking_spaces(imported):
    rows = "Shot,Description,Caption\n1,a fox at home,Mine\n2,an owl,Dark\n"
    text = imported("s.csv", rows).text
    Path("story.yaml").write_text(text.replace("Mine", "Quoi\u00a0?"), "utf-8")
    result = imported("s.csv", rows.replace("Dark", "Nuit\u00a0!"), again=True)
    assert result.each("caption") == ["Quoi\u00a0?", "Nuit\u00a0!"]


def test_empty_paragraphs_in_a_document_change_nothing(imported):
    document = docx.Document()
    for text in ["Pip ran.", *[""] * 50, "Pip\u00a0slept."]:
        document.add_paragraph(text)
    document.save("m.docx")
    assert imported("m.docx").each("caption") == ["Pip ran.", "Pip\u00a0slept."]


def test_a_screenplay_with_too_many_headings_is_refused(imported, refused):
    scene = "INT. HALL - DAY\n\nRain falls.\n\n"
    assert "more headings" in refused("s.fountain", scene * 1001)
    assert len(imported("s.fountain", scene * 1000).story.scenes) == 1000


def test_pages_are_only_for_prose(refused):
    assert "Leave out --pages" in refused("s.csv", "Shot,Description\n1,a fox", "--pages=2")


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "café"), ("mac-roman", "caf\u017d")])
def test_the_summary_names_an_encoding_that_is_not_utf(imported, encoding, word):
    rows = "Shot,Description\n1,a café"
    said = " ".join(imported("s.csv", rows.encode(encoding)).out.split())
    assert f"Windows-1252, which gives '{word}'. If that is wrong, save it as UTF-8." in said
    assert "UTF-8" not in imported("s.csv", rows.encode()).out
