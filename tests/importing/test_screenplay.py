from pathlib import Path

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.shared import Inches

HERE = Path(__file__).parent
FOUNTAIN = """FADE IN:

INT. MARA'S KITCHEN - NIGHT #7#

MARA (an old *ferry* pilot) SLAMS the door. [[too loud?]]

MARA
(quietly)
Not today.

ÉLISE (V.O.)
Why not?

/* An idea that was cut. */
CLOSE ON a wet rope -- frayed.

EXT. HARBOUR - CONTINUOUS

TOM (30s) waves at Mara.

TOM
Ahoy!
"""
FINAL_DRAFT = """<?xml version="1.0" encoding="UTF-8" standalone="no" ?>
<FinalDraft DocumentType="Script" Version="5"><Content>
<Paragraph Type="Transition"><Text>FADE IN:</Text></Paragraph>
<Paragraph Type="Scene Heading" Number="7"><Text>INT. MARA'S KITCHEN - NIGHT</Text></Paragraph>
<Paragraph Type="Action"><Text>MARA (an old </Text><Text Style="Italic">ferry</Text>
  <Text> pilot) SLAMS the door.</Text></Paragraph>
<Paragraph><DualDialogue>
  <Paragraph Type="Character"><Text>MARA</Text></Paragraph>
  <Paragraph Type="Parenthetical"><Text>(quietly)</Text></Paragraph>
  <Paragraph Type="Dialogue"><Text>Not today.</Text></Paragraph>
  <Paragraph Type="Character"><Text>ÉLISE (V.O.)</Text></Paragraph>
  <Paragraph Type="Dialogue"><Text>Why not?</Text></Paragraph>
</DualDialogue></Paragraph>
<Paragraph Type="Shot"><Text>CLOSE ON a wet rope -- frayed.</Text></Paragraph>
<Paragraph Type="Scene Heading"><Text>EXT. HARBOUR - CONTINUOUS</Text></Paragraph>
<Paragraph Type="Action"><Text>TOM (30s) waves at Mara.</Text></Paragraph>
<Paragraph Type="Character"><Text>TOM (CONT'D)</Text></Paragraph>
<Paragraph Type="Dialogue"><Text>Ahoy!</Text></Paragraph>
</Content></FinalDraft>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [("s.fountain", FOUNTAIN), ("s.txt", FOUNTAIN.replace("\n", " \r\n")), ("s.fdx", FINAL_DRAFT)],
    ids=["fountain", "text", "final draft"],
)
def test_a_screenplay(imported, name, content):
    result = imported(name, content)
    assert result.looks == {"Mara": "an old ferry pilot", "Tom": "a character (30s)"}
    assert [place.description for place in result.story.places.values()] == ["kitchen", "harbour"]
    assert result.each("id") == ["7a", "7b", "2a"]
    assert result.each("prompt") == [
        "Mara slams the door, inside Mara's Kitchen, at night",
        "A wet rope, frayed, inside Mara's Kitchen, at night",
        "Tom waves at Mara, at Harbour, at night",
    ]
    assert result.each("shot") == [None, "close", None]
    assert result.each("action") == [
        "MARA (an old *ferry* pilot) SLAMS the door.",
        "CLOSE ON a wet rope -- frayed.",
        "TOM (30s) waves at Mara.",
    ]
    assert result.each("heading") == [
        "INT. MARA'S KITCHEN - NIGHT",
        None,
        "EXT. HARBOUR - CONTINUOUS",
    ]
    assert result.each("notes") == [None, None, None]
    assert "The opening transition: 2 words" in result.out
    spoken = [("Mara (quietly)", "Not today."), ("Élise (V.O.)", "Why not?")]
    assert result.lines == [spoken, [], [("Tom", "Ahoy!")]]


def test_a_feature_film_comes_within_a_story_s_limits(imported):
    scenes = (
        f"INT. ROOM {n % 70} - DAY\n\n" + "He sits.\n\n" * 9 + f"GUEST {n % 60}\nLine {n}.\n\n"
        for n in range(120)
    )
    result = imported("s.fountain", "".join(scenes))
    assert (len(result.story.characters), len(result.story.places)) == (50, 50)
    assert [line for [(_, line)] in result.lines] == [f"Line {n}." for n in range(120)]
    assert "each heading is one shot" in result.out
    assert result.each("action")[0] == "\n\n".join(["He sits."] * 9)


def test_nothing_in_a_screenplay_changes_its_role_or_loses_a_sign(imported):
    text = (
        "INT. FERRY - DAY\n\nMARA (60s), a tired pilot, steers.\n\nMARA\nIs **5 * 3** in my_log?\n"
        '(she faints)\n\nA gull lands.\n\nBACK TO SCENE\n\nSUPER: "Three years later"\n'
    )
    result = imported("s.fountain", text.replace("**5 * 3**", "_**it**_ 5 * 3"))
    assert result.looks == {"Mara": "a character (60s)"}
    assert [prompt.split(", inside")[0] for prompt in result.each("prompt")] == [
        "Mara, a tired pilot, steers",
        "A gull lands",
    ]
    assert result.lines == [[("Mara", r"Is ***it*** 5 \* 3 in my\_log?")], []]
    assert result.each("notes")[0].endswith("Mara (she faints)")
    assert result.each("notes")[1] == 'BACK TO SCENE\nSUPER: "Three years later"'
    custom = FINAL_DRAFT.replace('"Dialogue"', '"Singing"').replace('"Action"', '"Stage Direction"')
    assert imported("s.fdx", custom).story == imported("s.fdx", FINAL_DRAFT).story


def test_the_field_case(imported):
    result = imported(HERE / "screenplay-a.fountain")
    assert (result.story.author, result.lines) == (
        "A. Writer",
        [[("Mara (quietly)", "Not today.")]],
    )
    assert result.each("prompt") == ["Mara, an old ferry pilot, unties a rope, at Harbour, at dawn"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.fdx", '<?xml version="1.0"?><html/>', "not from Final Draft"),
        ("s.fdx", FINAL_DRAFT[:300], "is damaged"),
        ("s.fdx", '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><FinalDraft/>', "entities"),
        ("s.fountain", "INT. HALL\n\n/* Never closed.\n\nShe runs.", "/* with no */"),
    ],
    ids=range(4),
)
def test_bad_input(refused, name, content, message):
    assert message in refused(name, content)


def pictures(result):
    """Each prompt without the place of the heading `INT. HALL`."""
    return [prompt.removesuffix(", inside Hall") for prompt in result.each("prompt")]


def casts(result):
    return [list(scene.cast) for scene in result.story.resolved_scenes]


def test_camera_words_become_the_shot(imported):
    cases = [
        ("ESTABLISHING. Fog.", "establishing", "Fog", []),
        (
            "WIDE. Ida runs. The camera CRANES UP as gulls rise.",
            "wide, camera cranes up",
            "Ida runs. Gulls rise",
            ["Ida"],
        ),
        ("LOW ANGLE on Bo.", "low angle", "Bo", ["Bo"]),
        ("OVER IDA'S SHOULDER - Bo smiles.", "over Ida's shoulder", "Bo smiles", ["Bo", "Ida"]),
        ("IDA'S POV - Bo's belt.\n\nIDA\nOh.", "pov", "Bo's belt", ["Bo"]),
        ("INSERT - THE MAP\n\nIt is torn.", "close-up", "The map. It is torn", []),
        ("PULL BACK TO REVEAL a tent.", "pull back", "A tent", []),
        ("!!CLOSE ON A KEY\n\nIt turns.", "close", "A key. It turns", []),
        ("ECU: a thumb.", "ecu", "A thumb", []),
        ("A beat.\n\nThey PULL BACK the sheet.", None, "They pull back the sheet", []),
        ("WIDE eyes stare. The camera falls.", None, "Wide eyes stare. The camera falls", []),
    ]
    texts, shots, prompts, cast = map(list, zip(*cases, strict=True))
    opening = "INT. HALL\n\nIDA\nHi.\n\nBO\nHi.\n\n"
    result = imported("s.fountain", opening + "\n\n".join(texts))
    assert result.each("shot")[1:] == shots
    assert pictures(result)[1:] == prompts
    assert casts(result)[1:] == cast
    assert result.each("action")[6] == "INSERT - THE MAP\n\nIt is torn."
    assert result.each("action")[10] == "A beat.\n\nThey PULL BACK the sheet."


def test_characters_come_from_cues_and_introductions(imported):
    text = """INT. HALL

IDA STONE (40s, grey hair) drags TEO (9). With a CRASH, a plate falls.

At the door stands INSPECTOR RUIZ, 60, heavy, in a grey uniform. He waits.

She stops dead.

Stone nods to Inspector Ruiz. ROSE SLAMS the door. JO MARSH sits.

Rose petals fall.

A bell.

IDA
One.

INSPECTOR RUIZ
Two.

RUIZ
Three.

ROSE
Four.

2ND COP
Five.

@Jo
Six.
"""
    result = imported("s.fountain", text)
    assert result.looks == {
        "Ida": "40s, grey hair",
        "Ruiz": "60, heavy, in a grey uniform",
        "Teo": "a character (9)",
        **dict.fromkeys(("Rose", "2nd Cop", "Jo"), "a character"),
    }
    assert pictures(result)[:5] == [
        "Ida drags Teo. With a crash, a plate falls",
        "At the door stands Ruiz, 60, heavy, in a grey uniform. He waits",
        "She stops dead",
        "Ida nods to Ruiz. Rose slams the door. Jo sits",
        "rose petals fall",
    ]
    assert casts(result)[:5] == [["Ida", "Teo"], ["Ruiz"], [], ["Ida", "Ruiz", "Rose", "Jo"], []]
    assert [speaker for speaker, _ in result.lines[5]] == ["Ida", "Ruiz", "Ruiz", "Rose"]


def test_headings_give_numbers_places_and_times(imported):
    headings = {
        "12A  INT. SHOP - NIGHT   12A": ("12A-1", "inside Shop, at night"),
        "INT. AT THE CHECKOUT - MOMENTS LATER": ("2a", "At The Checkout, at night"),
        ".LATER": ("3a", "At The Checkout, at night"),
        "INNEN. KÜCHE \u2013 TAG": ("4a", "inside Küche, by day"),
        "5. НАТ. ДВОР - НОЧЬ": ("5a", "at Двор, at night"),  # noqa: RUF001
        "EXT. SEA - DAWN [FLASHBACK] - ESTABLISHING": ("6a", "at Sea, at dawn"),
    }
    result = imported("s.txt", "".join(f"{heading}\n\nRain.\n\n" for heading in headings))
    assert result.each("id") == [number for number, _ in headings.values()]
    assert result.each("prompt") == [f"Rain, {place}" for _, place in headings.values()]
    assert result.each("heading")[0] == "INT. SHOP - NIGHT"
    assert result.each("shot")[-1] == "establishing"
    assert list(result.story.places) == ["Shop", "At The Checkout", "Küche", "Двор", "Sea"]


def test_a_screenplay_with_no_heading_gets_a_warning(storyloom):
    Path("s.fountain").write_text("SISÄ. KEITTIÖ\n\nAino istuu.", "utf-8")
    assert "No scene heading was found" in storyloom("import", "s.fountain").err


@pytest.mark.parametrize(
    "page",
    [
        "Copyright: 2026\nTitle: Tide\n\nCredit: by\n\nAuthor:\n    Ann Lee\n",
        "Format: short\nTitle:\n\t**Tide**\nAuthors: Ann Lee\n\nContact: 1 Quay St\n",
        "        Tide\n\n     Written by\n\n      Ann Lee\n\n1 Quay St\n\f",
    ],
    ids=range(3),
)
def test_a_title_page_is_no_shot(imported, page):
    result = imported("s.fountain", f"{page}\nINT. HALL\n\nRain.")
    assert (result.story.title, result.story.author) == ("Tide", "Ann Lee")
    assert pictures(result) == ["Rain"]
    assert "The rest of the title page" in result.out


def test_a_speech_may_begin_with_any_sign(imported):
    speeches = [".44 Magnum.", "#1 fan!", "Int. affairs called.", "12."]
    text = "INT. HALL\n\n" + "".join(f"IDA\n{speech}\n\n" for speech in speeches)
    assert imported("s.fountain", text).lines == [[("Ida", speech) for speech in speeches]]


PRINTED = """1    INT. HALL                                   1

     IDA (a pilot) coils a long and
     heavy rope.                                      *

                         IDA
                    (to the dog, and
                    softly)
               Not today, and
                         (MORE)

                                        (CONTINUED)
\f                                                  2.
1    CONTINUED: (2)                              1

                         IDA (CONT'D)
               not tomorrow.

     Ida jumps.
"""


@pytest.mark.parametrize("has_gaps", [True, False])
@pytest.mark.parametrize("has_indents", [True, False])
def test_text_from_a_pdf_loses_only_the_marks_of_its_pages(imported, has_gaps, has_indents):
    lines = [line for line in PRINTED.split("\n") if line or has_gaps]
    result = imported("s.txt", "\n".join(line if has_indents else line.strip() for line in lines))
    assert pictures(result) == ["Ida coils a long and heavy rope", "Ida jumps"]
    assert result.lines == [[("Ida (to the dog, and softly)", "Not today, and not tomorrow.")], []]
    assert "Page numbers, MORE and CONTINUED: 7 words in 4 places" in result.out


@pytest.mark.parametrize("layout", ["styles", "indents", "nothing"])
def test_a_screenplay_in_word(imported, layout):
    paragraphs = [
        ("Scene Heading", 0, "INT. HALL"),
        ("Action", 0, "IDA (a pilot) sits."),
        ("Character", 2.2, "IDA"),
        ("Parenthetical", 1.6, "(softly)"),
        ("Dialogue", 1, "Not "),
        ("Action", 0, "Ida jumps."),
        ("Action", 0, "Rain falls."),
        ("Transition", 4, "CUT TO:"),
    ]
    document = docx.Document()
    for style in {style for style, _, _ in paragraphs}:
        document.styles.add_style(style, WD_STYLE_TYPE.PARAGRAPH)
    for style, indent, text in paragraphs:
        paragraph = document.add_paragraph(text, style if layout == "styles" else None)
        if layout == "indents":
            paragraph.paragraph_format.left_indent = Inches(indent)
        if style == "Dialogue":
            paragraph.add_run("today").italic = True
    document.save("s.docx")
    result = imported("s.docx")
    assert pictures(result) == ["Ida sits", "Ida jumps", "Rain falls"]
    assert result.lines == [[("Ida (softly)", "Not *today*")], [], []]
    assert result.each("notes") == [None, None, "CUT TO:"]


def test_final_draft_s_outline_is_left_out_and_its_cues_have_any_case(imported):
    types = ("Outline 1", "Outline Body", "Summary", "Note", "Cast List")
    notes = "".join(f'<Paragraph Type="{name}"><Text>fix this</Text></Paragraph>' for name in types)
    revised = FINAL_DRAFT.replace("</Content>", f"{notes}</Content>").replace(">MARA<", ">MaRA<")
    result = imported("s.fdx", revised.replace("EXT. HARBOUR", "ext. harbour"))
    assert "Outlines, synopses and notes: 10 words in 5 places" in result.out
    assert result.story == imported("s.fdx", FINAL_DRAFT).story


@pytest.mark.parametrize(
    "text",
    [
        "PAGE ONE\n\nPanel 1: IDA (a pilot) sits.\n\nCAPTION: Monday.\n\nIDA: Not *today*.\n\n"
        "Panel 2: CLOSE ON a rope.\nSFX: SNAP\nBO (OFF): Ida!\n\nPAGE TWO (splash)\n\nThe sea.",
        "# Page 1 (2 panels)\n\n**PANEL ONE**\n\nIDA (a pilot) sits.\n\n1. CAP:\nMonday.\n\n"
        "2. IDA\nNot *today*.\n\n**PANEL TWO**\nCLOSE ON a rope.\n\nSFX: SNAP\n\n"
        "BO\n(OFF)\nIda!\n\n# Page 2\n\nPanel 1. The sea.",
    ],
    ids=range(2),
)
def test_a_comic_script(imported, text):
    result = imported("s.txt", text)
    assert "as a comic script" in result.out
    assert result.looks == {"Ida": "a pilot"}
    assert result.each("id") == ["1a", "1b", "2a"]
    assert result.each("prompt") == ["Ida sits", "A rope", "The sea"]
    assert result.each("shot") == [None, "close", None]
    assert result.each("caption") == ["Monday.", None, None]
    assert result.each("notes") == [None, "SFX: SNAP", None]
    assert result.lines == [[("Ida", "Not *today*.")], [("Bo (OFF)", "Ida!")], []]


@pytest.mark.parametrize(
    "cut",
    ["2  OMITTED  2", ".OMITTED #2#", "2-4 OMIT", "2 INT. INN - OMITTED", "INT. INN\n\nOMITTED"],
)
def test_an_omitted_scene_is_left_out_and_counted(imported, cut):
    text = f"INT. BAR - DAY\n\nA cat sits.\n\n{cut}\n\nEXT. LANE - DAY\n\nA fox runs."
    result = imported("s.fountain", text)
    assert result.each("id") == ["1a", "3a"]
    assert result.each("action") == ["A cat sits.", "A fox runs."]
    assert "Omitted scenes: " in result.out


@pytest.mark.parametrize(
    ("front", "title", "writer"),
    [
        ("TIDE\n\nAn original screenplay by\nJo Park\n\nSecond draft\n\n", "TIDE", "Jo Park"),
        ("TIDE\n\nJo Park\n\f", "TIDE", None),
        ("TIDE\n\n===\n\n", "TIDE", None),
        ("Titre: Marée\nAuteur: Jo Park\n\n", "Marée", "Jo Park"),
        ("Otsikko: Vuoksi\nVersio: 2\n\n", None, None),
    ],
)
def test_a_title_page_is_known_by_its_form(imported, front, title, writer):
    result = imported("s.txt", f"{front}SÉQ. 4 - EXT. QUAI - NUIT\n\nGulls.")
    assert (result.story.title or None, result.story.author or None) == (title, writer)
    assert (result.each("id"), result.each("action")) == (["4a"], ["Gulls."])


def test_a_title_page_in_a_document_ends_at_its_page_break(imported):
    document = docx.Document()
    document.add_paragraph("TIDE")
    document.add_page_break()
    for text in ("Waves in the dark.", "", "EXT. QUAY - DAY", "", "Gulls."):
        document.add_paragraph(text)
    document.save("s.docx")
    result = imported("s.docx")
    assert (result.story.title, result.each("action")) == ("TIDE", ["Waves in the dark.", "Gulls."])


def test_a_sound_or_a_prop_with_a_bracket_is_no_character(imported):
    action = "A PHONE (old, black) rings. THUNDER (distant). IDA (30 ans) and BO (tall) wake."
    result = imported("s.fountain", f"INT. HUT - DAY\n\n{action}\n\nBo yawns.")
    assert list(result.looks) == ["Ida", "Bo"]


def test_a_comic_whose_panels_have_only_numbers(imported):
    result = imported("c.txt", "Page 1\n\n1.1 A roof.\nKIT: Cold.\n\n2.1\nA ladder.\nBO: Hi.")
    assert (result.each("id"), result.each("action")) == (["1a", "2a"], ["A roof.", "A ladder."])
    assert result.lines == [[("Kit", "Cold.")], [("Bo", "Hi.")]]
