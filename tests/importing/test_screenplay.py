from pathlib import Path

import pytest

HERE = Path(__file__).parent
FOUNTAIN = """FADE IN:

INT. MARA'S KITCHEN - NIGHT #7#

MARA, an old *ferry* pilot, SLAMS the door. [[too loud?]]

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
<Paragraph Type="Action"><Text>MARA, an old </Text><Text Style="Italic">ferry</Text>
  <Text> pilot, SLAMS the door.</Text></Paragraph>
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
    assert result.looks == {"Mara": "an old ferry pilot", "Tom": "a person, 30s"}
    assert [own.description for own in result.story.places.values()] == ["a kitchen", "a harbour"]
    assert result.each("id") == ["7a", "7b", "2a"]
    assert result.each("prompt") == [
        "Mara slams the door, inside Mara's Kitchen, at night",
        "a wet rope, frayed, inside Mara's Kitchen, at night",
        "Tom waves at Mara, at Harbour, at night",
    ]
    assert result.each("shot") == [None, "close", None]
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


def test_nothing_in_a_screenplay_changes_its_role_or_loses_a_sign(imported):
    text = (
        "INT. FERRY - DAY\n\nMARA (60s), a tired pilot, steers.\n\nMARA\nIs **5 * 3** in my_log?\n"
        '(she faints)\n\nA gull lands.\n\nBACK TO SCENE\n\nSUPER: "Three years later"\n'
    )
    result = imported("s.fountain", text.replace("**5 * 3**", "_**it**_ 5 * 3"))
    assert result.looks == {"Mara": "a tired pilot"}
    assert [prompt.split(",")[0] for prompt in result.each("prompt")] == [
        "Mara steers",
        "A gull lands",
    ]
    assert result.lines == [[("Mara", "Is it 5 * 3 in my_log?")], []]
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
    assert "an old ferry pilot unties a rope, at a harbour" in result.story.scene_text(0)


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
