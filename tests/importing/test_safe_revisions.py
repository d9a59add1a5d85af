"""A revision gives no picture to another shot, numbers new shots in order, and may be stopped."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from storyloom.errors import StoryloomError
from storyloom.files import atomic
from storyloom.importing.numbering import id_between
from storyloom.story.guesses import PROPOSED, marked_keys, with_marks

HEADER = "Shot,Description,Caption\n"
ROWS = [
    "1,a fox in the snow,Cold.",
    "2,a bear by the sea,Wet.",
    "3,a cat at home,Warm.",
    "4,an owl under stars,Dark.",
]
SCRIPT = """INT. HALL - DAY #13#

MARA (40s, grey hair) opens the heavy door.

A clock ticks on the wall.

Mara drops her suitcase.

MARA
Hello?
"""


def table(*rows):
    return HEADER + "\n".join(rows)


def scenes():
    return yaml.load(Path("story.yaml").read_text("utf-8"), yaml.BaseLoader)["scenes"]


def change_scene(index, change):
    story = yaml.load(Path("story.yaml").read_text("utf-8"), yaml.BaseLoader)
    story["scenes"][index] = change(story["scenes"][index])
    Path("story.yaml").write_text(yaml.safe_dump(story, sort_keys=False))


def test_a_number_passes_a_picture_only_to_a_related_shot(imported):
    imported("s.csv", table(*ROWS))
    revised = [
        ROWS[0],
        "2,a dragon over a volcano,Boom.",
        "3,a sleepy old cat at home,Zzz.",
        ROWS[3],
    ]
    assert imported("s.csv", table(*revised), again=True).each("id") == ["1", "2a", "3", "4"]
    returned = imported("s.csv", table(*revised, "5,a bear by the sea,Wet."), again=True)
    assert returned.each("id") == ["1", "2a", "3", "4", "2"]


def test_another_work_with_the_same_numbers_is_refused(imported, refused):
    imported("s.csv", table(*ROWS))
    other = table("1,spaceship lands,X.", "2,robots march,Y.", "3,city burns,Z.")
    assert "another work" in refused("s.csv", other)


def test_new_shots_are_numbered_in_order(imported):
    imported("s.fountain", SCRIPT)
    revised = SCRIPT.replace(
        "Mara drops", "Thunder shakes everything.\n\nLamps flicker.\n\nMara drops"
    )
    result = imported("s.fountain", f"{revised}\nRain leaks through the roof.\n", again=True)
    assert result.each("id") == ["13a", "13b", "13b-1", "13b-2", "13c", "13d"]
    assert "Added scene 13b-1 ('Thunder shakes everything.')" in result.out


@given(st.lists(st.integers(0, 30), max_size=12))
def test_ids_stay_different_wherever_shots_are_inserted(places):
    ids = ["1a", "1b", "2a"]
    for place in places:
        index = place % (len(ids) + 1)
        before = ids[index - 1] if index else ""
        after = ids[index] if index < len(ids) else ""
        ids.insert(index, id_between("1b", before, after, ids))
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("failing", ["story.yaml", ".story.imported-next"])
def test_an_import_that_cannot_write_changes_nothing(imported, refused, failing, is_first):
    if not is_first:
        imported("s.csv", table(*ROWS[:3]))
    write = atomic.write

    def unless_failing(file, *arguments):
        if file.name == failing:
            raise StoryloomError("The disk is full.")
        write(file, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(atomic, "write", unless_failing)
        assert "disk is full" in refused("s.csv", table(*ROWS))
    assert imported("s.csv", again=True).each("id") == ["1", "2", "3", "4"]


@pytest.mark.parametrize("story_was_written", [False, True])
def test_an_import_that_was_killed_is_finished_or_forgotten(imported, story_was_written):
    imported("s.csv", table(*ROWS[:3]))
    before = {name: Path(name).read_bytes() for name in ("story.yaml", "story.imported")}
    imported("s.csv", table(*ROWS), again=True)
    Path("story.imported").rename(".story.imported-next")
    Path("story.imported").write_bytes(before["story.imported"])
    if not story_was_written:
        Path("story.yaml").write_bytes(before["story.yaml"])
    assert imported("s.csv", again=True).each("id") == ["1", "2", "3", "4"]
    assert not Path(".story.imported-next").exists()


def test_a_caption_that_has_translations_is_corrected(imported):
    imported("s.csv", table(*ROWS))
    change_scene(0, lambda scene: scene | {"caption": {"en": "Cold.", "fr": "Froid."}})
    result = imported("s.csv", table(*ROWS).replace("Cold.", "Very cold."), again=True)
    assert scenes()[0]["caption"] == {"en": "Very cold.", "fr": "Froid."}
    assert "translations are as they were" in result.out


def test_guesses_are_marked_and_counted_until_they_are_edited_or_confirmed(imported, storyloom):
    def remaining():
        return storyloom("check", "story.yaml", "--model=stripes:any").err

    assert "2 descriptions, 3 prompts, 3 casts" in imported("s.fountain", SCRIPT).out
    assert "8 guesses remain" in remaining()
    change_scene(0, lambda scene: scene | {"prompt": "Mara at a door"})
    change_scene(1, lambda scene: {key: scene[key] for key in scene if key != "guessed"})
    assert "5 guesses remain" in remaining()
    imported("s.fountain", again=True)
    assert "5 guesses remain" in remaining()
    assert "5 guesses remain" in storyloom("draw", "story.yaml", "--model=stripes:any").err
    imported("s.fountain", SCRIPT.replace("ticks", "ticks loudly"), again=True)
    assert marked_keys(scenes()[1]) == {"prompt": "guessed"}


def test_a_rewritten_prompt_that_its_guessed_cast_contradicts_is_named(imported, storyloom):
    imported("s.fountain", SCRIPT)
    change_scene(1, lambda scene: scene | {"prompt": "Mara winds the clock"})
    warnings = storyloom("check", "story.yaml", "--model=stripes:any").err
    assert "scene 2 ('13b') names Mara, but its guessed cast does not" in warnings


def test_a_proposal_lasts_until_the_script_changes_under_it(imported):
    imported("s.fountain", SCRIPT)
    proposal = {"prompt": "a brass clock", "shot": "close-up"}
    marks = dict.fromkeys(proposal, PROPOSED)
    change_scene(1, lambda scene: with_marks(scene | proposal, marks))
    imported("s.fountain", SCRIPT.replace("Hello?", "Anyone?"), again=True)
    assert (scenes()[1]["prompt"], marked_keys(scenes()[1])) == ("a brass clock", marks)
    result = imported("s.fountain", SCRIPT.replace("clock ticks", "clock stops"), again=True)
    assert "clock stops" in scenes()[1]["prompt"]
    assert (result.each("shot")[1], "Kept:" in result.out) == (None, False)
    assert marked_keys(scenes()[1])["prompt"] == "guessed"


def test_a_revision_leaves_proposed_outfits_and_things_as_they_are(imported):
    imported("s.fountain", SCRIPT)
    story = yaml.load(Path("story.yaml").read_text("utf-8"), yaml.BaseLoader)
    mara = {"description": "a grey-haired woman", "outfits": {"wet": "in a wet coat"}}
    story["characters"]["Mara"] = with_marks(mara, dict.fromkeys(mara, PROPOSED))
    story["things"] = {"Clock": "a brass clock"}
    story["scenes"][2]["states"] = {"Mara": "wet"}
    Path("story.yaml").write_text(yaml.safe_dump(story, sort_keys=False))
    revised = SCRIPT.replace("grey hair", "red hair") + "\nCLOCK\nTick.\n"
    result = imported("s.fountain", revised, again=True)
    assert result.looks == {"Mara": "40s, red hair"}
    assert list(result.story.characters["Mara"].outfits) == ["wet"]
    assert list(result.story.things) == ["Clock"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Close-up of the door handle", "Close-up of the dead fish"),
        ("Wide shot of the harbour at night", "Wide shot of the desert at night"),
        ("Mara looks at the camera", "Tom looks at the map"),
    ],
)
def test_stock_words_do_not_make_two_shots_related(imported, before, after):
    imported("s.csv", table(*ROWS, f"5,{before},"))
    assert imported("s.csv", table(*ROWS, f"5,{after},"), again=True).each("id")[-1] == "5a"


def test_a_character_stays_when_the_shot_that_introduced_her_is_cut(imported):
    later = "EXT. PIER - NIGHT\n\nMara waits.\n"
    imported("s.fountain", f"INT. KITCHEN - DAY\n\nMARA (40, tall) chops onions.\n\n{later}")
    result = imported("s.fountain", later, again=True)
    assert (result.looks, result.each("cast")) == ({"Mara": "40, tall"}, [("Mara",)])


def test_a_shot_can_go_between_one_and_its_first_insert():
    assert id_between("1a", "1c", "1c-1", ["1a", "1b", "1c", "1c-1", "1d"]) == "1c-0"


def test_a_translated_speech_does_not_hold_back_the_others(imported):
    script = f"{SCRIPT}\nTEO\nGo away.\n"
    imported("s.fountain", script)
    translated = {"speaker": "Mara", "text": {"en": "Hello?", "fr": "Bonjour ?"}}
    change_scene(2, lambda scene: scene | {"dialogue": [translated, scene["dialogue"][1]]})
    imported("s.fountain", script.replace("Go away", "Come in").replace("Hello", "Hi"), again=True)
    first, second = scenes()[2]["dialogue"]
    assert (first["text"], second) == ({"en": "Hi?", "fr": "Bonjour ?"}, {"Teo": "Come in."})


def test_a_changed_word_that_can_be_seen_changes_a_guessed_prompt(imported):
    text = "The girl in the red coat walked a long way down to the windy bay.\n\nIt was cold."
    imported("m.txt", text)
    assert (
        "blue coat" in imported("m.txt", text.replace("red", "blue"), again=True).each("prompt")[0]
    )
