"""Shot lists as people make them, and what is given in them and in other tools' prompts."""

from datetime import time
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.styles import Font

from storyloom import Story


def guessed(result):
    """The keys that are marked as guesses: of each scene, and of each character."""
    characters = result.story.characters
    looks = [name for name, character in characters.items() if character.guessed]
    return [list(marks) for marks in result.each("guessed")], looks


@pytest.mark.parametrize("cell", ["", "kite.PNG", "https://example.com/1", "a rough sketch"])
@pytest.mark.parametrize("name", ["Image", "Picture", "Video"])
def test_a_description_wins_over_a_column_of_pictures(imported, name, cell):
    result = imported("s.csv", f"Shot,{name},Description\n1,{cell},a kite rises")
    assert (result.each("prompt"), result.each("action")) == (["a kite rises"], [None])
    assert result.each("notes") == [f"{name}: {cell}" if cell else None]


def test_a_prompt_made_from_a_caption_is_a_guess(imported):
    result = imported("s.csv", "Page,Image,Text\n1,kite.png,Up it went.")
    assert (result.each("caption"), guessed(result)) == (
        ["Up it went."],
        ([["prompt", "cast"]], []),
    )


def test_an_empty_description_column_is_named(refused):
    assert "column 'Description' of s.csv is empty" in refused("s.csv", "Shot,Description\n1,\n2,")


@pytest.mark.parametrize(
    ("header", "cell", "seconds"),
    [
        ("Duration (frames)", "36", 1.5),
        ("Length in frames", "48", 2),
        ("Frames", "12", 0.5),
        ("Frames", "\uff11\uff12", 0.5),
        ("Dur. [f @ 25 fps]", "50", 2),
        ("Duration (ms)", "250", 0.25),
        ("duration_ms", '"1,500"', 1.5),
        ("Duration (min)", "1.5", 90),
        ("Duration (min:sec)", "1:05", 65),
        ("Duration (frames)", "3 s", 3),
        ("Duration", "18f", 0.75),
        ("Duration", "00:00:02:12", 2.5),
        ("Duration (mm:ss:ff)", "00:02:12", 2.5),
        ("Duration (sec:frames)", "02:12", 2.5),
        ("Duration (s+f @ 25)", "2+05", 2.2),
        ("Duration (ss.ff)", "2.12", 2.5),
        ("Duration (hh:mm)", "0:02", 120),
        ("Duration (hh:mm:ss)", "00:02:12", 132),
        ("Length (ft+frames)", "2+12", None),
        ("FPS,Duration (frames)", "30,45", 1.5),
        ("Length (ft)", "9", None),
        ("Time (min)", "10", None),
    ],
)
def test_a_duration_has_the_unit_of_its_cell_or_header(imported, header, cell, seconds):
    result = imported("s.csv", f"Shot,Description,{header}\n1,a kite,{cell}")
    assert result.each("duration") == [seconds]
    assert seconds or result.each("notes") == [f"{header}: {cell}"]


def test_a_rate_that_is_assumed_is_reported(imported):
    text = "Shot,Description,Frames\n1,a kite,50"
    assert "counted at 24 to a second" in imported("s.csv", text).out
    result = imported("s.csv", f"Kites at 25 fps\n{text}")
    assert (result.each("duration"), "counted at" in result.out) == ([2], False)


def test_a_merged_cell_holds_for_each_of_its_rows(imported):
    sheet = openpyxl.Workbook().active
    sheet.append(["Shot", "Slugline", "Place", "Cast", "Description"])
    sheet.append([1, "EXT. HILL", "a hill", "Ada (a girl)", "running"])
    sheet.append([2, None, None, None, "falling"])
    sheet.append(["LUNCH"])
    sheet.append([3, None, None, None, "a kite"])
    for cells in ("B2:B3", "C2:C3", "D2:D3", "A4:F4", "E5:E6"):
        sheet.merge_cells(cells)
    sheet.parent.save("s.xlsx")
    result = imported("s.xlsx")
    assert result.each("prompt") == ["running, a hill", "falling, a hill", "a kite"]
    assert result.each("action") == ["running", "falling", None]
    assert result.each("heading") == ["EXT. HILL", None, None]
    assert [scene.cast for scene in result.story.resolved_scenes] == [("Ada",), ("Ada",), ()]
    assert "LUNCH" in result.out


def test_italics_within_a_cell_as_excel_stores_them(imported):
    sheet = openpyxl.Workbook().active
    sheet.append(["Description", "Caption"])
    sheet.append(["a kite", 0])
    sheet.parent.save("plain.xlsx")
    runs = "<r><t>So </t></r><r><rPr><i/></rPr><t>very </t></r><r><t>high.</t></r>"
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    entry = f'<Override PartName="/xl/words.xml" ContentType="{kind}"/><Override'
    with ZipFile("plain.xlsx") as plain, ZipFile("s.xlsx", "w") as rich:
        for name in plain.namelist():
            xml = plain.read(name).decode()
            rich.writestr(name, xml.replace('t="n"', 't="s"').replace("<Override", entry, 1))
        rich.writestr("xl/words.xml", f'<sst xmlns="{namespace}"><si>{runs}</si></sst>')
    assert imported("s.xlsx").each("caption") == ["So *very* high."]


@pytest.mark.parametrize("edge", ["|", ""])
def test_a_markdown_table(imported, edge):
    rows = [
        "**Shot** | Description | Dialogue",
        ":-- | :-: | --:",
        r"1 | a *red* kite | **ADA:** Up \| *down*<br>BO: No.",
    ]
    table = "\n".join(f"{edge}{row}{edge}" for row in rows)
    later = table.replace("1 |", "2 |")
    result = imported("s.md", f"# Kites\n\n{table}\n\n## EXT. HILL\n\n{later}\n")
    assert (result.story.title, result.each("heading")) == ("Kites", [None, "EXT. HILL"])
    assert (result.each("prompt")[1], result.each("action")[1]) == ("a red kite", "a *red* kite")
    assert result.lines[0] == [("Ada", "Up | *down*"), ("Bo", "No.")]


def test_spellings_of_a_name_are_one_character_with_no_made_up_looks(imported):
    wide = "\uff21\uff44\uff41"
    cells = ["Ada.", "ADA", wide, "ada!", "Mr. Fox\u3001Ada", "Mr Fox (a red fox).", "J.R."]
    rows = [f'"{wide}, a girl, waves",{cell}' for cell in cells]
    result = imported("s.csv", "\n".join(["Description,Character", *rows]))
    assert result.looks == {"Ada": "a character", "Mr. Fox": "a red fox", "J.R.": "a character"}
    assert result.each("prompt")[0] == "Ada, a girl, waves"
    assert guessed(result) == ([[]] * len(cells), ["Ada", "J.R."])


def test_excel_s_plain_csv_and_its_literal_asterisks(imported):
    text = "Description,Cast,Caption\r\nRenée’s café,Renée,*sigh* 2 * 3\r\n"  # noqa: RUF001
    result = imported("s.csv", text.encode("cp1252"))
    assert (list(result.looks), result.each("caption")) == (["Renée"], [r"\*sigh\* 2 \* 3"])


def test_a_heading_is_on_the_first_shot_under_it(imported):
    rows = ["EXT. HILL - DAY,1,a kite", "EXT. HILL - DAY,2,a crow", "INT. HUT,,", ",3,a stove"]
    for name in ("Heading", "Scene"):
        result = imported("s.csv", "\n".join([f"{name},Shot,Description", *rows]))
        assert result.each("heading") == ["EXT. HILL - DAY", None, "INT. HUT"]
        assert result.each("notes") == [None] * 3


def test_what_other_tools_files_state_is_given_and_the_rest_is_a_guess(imported):
    text = "[Ada] a girl\n[Bo] a dog\n[Bo] runs to [Ada]\n[NC] a hill\nthe sun sets"
    result = imported("p.txt", text)
    assert guessed(result) == ([[], [], ["cast"]], [])
    assert result.story.resolved_scenes[0].cast == ("Bo", "Ada")
    result = imported("p.txt", "--prompt a red fox in snow\n--prompt a red fox at sea")
    assert guessed(result) == ([["cast"], ["cast"]], ["fox"])


def test_a_schedule_that_cannot_be_used_is_reported(imported):
    result = imported("p.txt", "a red fox at sea\nSteps: 8, Sampler: Euler, Schedule type: Beta")
    assert "the schedule of 'Euler Beta' is not supported" in result.out


def test_a_linked_story_stays_linked_and_private(imported):
    imported("s.csv", "Shot,Description\n1,a kite\n2,a crow")
    real = Path("story.yaml").rename("real.yaml")
    real.chmod(0o600)
    Path("story.yaml").symlink_to(real)
    imported("s.csv", "Shot,Description\n1,a kite", again=True)
    assert (Path("story.yaml").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)
    assert len(Story.read(real).scenes) == 1


@pytest.mark.parametrize("word", ["OMITTED", "(Omit)", "Shot deleted.", "OMITTED - see 30"])
def test_an_omitted_shot_is_left_out_and_counted(imported, word):
    result = imported("s.csv", f"Shot,Description\n10,a ferry\n20,{word}\n30,Deleted files")
    assert result.each("prompt") == ["a ferry", "Deleted files"]
    assert "Omitted shots: " in result.out


@pytest.mark.parametrize(("unit", "seconds"), [("(frames)", 2), ("f @ 12 fps", 4), ("in s", 48)])
def test_a_unit_may_stand_in_a_second_header_row(imported, unit, seconds):
    result = imported("s.csv", f"Shot,Description,Duration\n,,{unit}\n1,a kite,48")
    assert result.each("duration") == [seconds]


def test_a_timecode_that_excel_took_for_a_time(imported):
    sheet = openpyxl.Workbook().active
    sheet.append(["Description", "Duration (mm:ss:ff)"])
    sheet.append(["a kite", time(0, 2, 12)])
    sheet.parent.save("s.xlsx")
    assert imported("s.xlsx").each("duration") == [2.5]


def test_struck_out_rows_are_left_out_and_hidden_rows_are_kept(imported):
    sheet = openpyxl.Workbook().active
    sheet.append(["Scene", "Shot", "Description", "Caption"])
    sheet.append([7, "A", "a ferry", "Off."])
    sheet.append([None, "B", "a gull", "Old words"])
    sheet.append([None, "C", "a wave", "Splash."])
    sheet.append([None, "D", "a kite", "Up."])
    for cell in ("A2", "B2", "C2", "D2", "D3", "C4"):
        sheet[cell].font = Font(strike=True)
    sheet.row_dimensions[5].hidden = True
    sheet.parent.save("s.xlsx")
    result = imported("s.xlsx")
    assert (result.each("id"), result.each("caption")) == (["7B", "7D"], [None, "Up."])
    said = " ".join(result.out.split())
    assert "Struck-out rows: 9 words in 2 places" in said
    assert "Struck-out text: 2 words" in said
    assert "hidden row 5 " in said


@pytest.mark.parametrize(
    ("cell", "cast"),
    [
        ("same", ("Mara",)),
        ('""""', ("Mara",)),
        ("Ditto + Tom", ("Mara", "Tom")),
        ("All", ("Mara", "Tom")),
        ("All but Tom", ()),
        ('"Dr. Lee, Jr."', ("Dr. Lee Jr",)),
    ],
)
def test_a_cast_that_had_to_be_interpreted_is_a_guess(imported, cell, cast):
    result = imported("s.csv", f"Description,Cast\nrunning,Mara\nsitting,{cell}\nwaving,Tom")
    assert result.story.resolved_scenes[1].cast == cast
    assert set(result.story.characters) == {"Mara", "Tom", *cast}
    assert guessed(result)[0] == [[], ["cast"], []]
