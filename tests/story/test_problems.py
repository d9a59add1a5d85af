import pytest

from storyloom import Story, StoryloomError
from storyloom.cli import remedies as cli_remedies
from storyloom.story.editions import edition
from storyloom.story.problems import StoryProblem
from storyloom.studio import remedies as studio_remedies

CAST = {"Pim": "an otter", "Bo": "a frog"}
TEXT_PAGE = {"layout": "text", "caption": "Once."}
HALF = "\ud83d half"


def problem_of(**keys):
    with pytest.raises(StoryloomError) as caught:
        Story.parse({"characters": CAST, "scenes": ["Pim sits"]} | keys)
    return caught.value.problem


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"characters": CAST | {"Bo": "Pim's frog"}}, ("characters", "Bo", "description")),
        ({"places": {"Den": "Pim's home"}}, ("places", "Den", "description")),
        ({"things": {"Kite": "Pim's toy"}}, ("things", "Kite", "description")),
        ({"things": {"Pim": "a toy"}}, ("things", "Pim")),
        ({"places": {"Den": "a hole"}, "things": {"Den": "a toy"}}, ("things", "Den")),
        ({"characters": CAST | {"bo": "a cat"}}, ("characters", "bo")),
        ({"characters": {"": "a cat"}}, ("characters", "")),
        ({"style": "Pim's drawing of"}, ("style",)),
        ({"title": {"en": "a", "pt-BR": "\0"}}, ("title", "pt-BR")),
        ({"cover": {"prompt": "Bo sits", "cast": ["Zed"]}}, ("cover", "cast")),
        ({"cover": {"prompt": "x", "caption": "y"}}, ("cover", "caption")),
    ],
)
def test_a_problem_has_the_key_of_its_value(keys, key):
    assert problem_of(**keys).where.key == key


@pytest.mark.parametrize(
    ("scene", "key"),
    [
        ({"prompt": "x", "cast": ["Zed"]}, ("cast",)),
        ({"prompt": "x", "characters": {"bo": "Pim's frog"}}, ("characters", "bo")),
        ({"prompt": "x", "cast": [], "characters": {"bo": "a cat"}}, ("characters", "bo")),
        ({"prompt": "x", "regions": {"Zed": "left"}}, ("regions", "Zed")),
        ({"prompt": "Pim and Bo", "regions": {"Bo": "left"}}, ("regions",)),
        ({"prompt": "x", "id": "first"}, ("id",)),
        ({"prompt": "x", "layout": "below", "text_box": "top"}, ("text_box",)),
        ({"layout": "text"}, ("caption",)),
        ({"layout": "blank", "seed": "1"}, ("seed",)),
    ],
)
def test_the_key_of_a_scene_counts_text_pages(scene, key):
    scenes = [TEXT_PAGE, {"id": "first", "prompt": "x"}, scene]
    assert problem_of(scenes=scenes).where.key == ("scenes", 2, *key)


@pytest.mark.parametrize("section", ["characters", "places", "things"])
@pytest.mark.parametrize("typed", [None, " ", {}, {"description": ""}, {"seed": 1}])
def test_a_lacking_description_is_one_kind(section, typed):
    problem = problem_of(**{section: {"Zed": typed}})
    assert problem.kind == StoryProblem.NO_DESCRIPTION
    assert problem.where.key == (section, "Zed", "description")


@pytest.mark.parametrize(
    ("scene", "remedy"),
    [
        ({"prompt": "x", "cast": ["Zed"]}, "First say how Zed looks."),
        ({"prompt": "x", "layout": "below", "text_box": "top"}, "to Automatic."),
    ],
)
def test_the_studio_adds_its_remedy(scene, remedy):
    assert studio_remedies.explained(problem_of(scenes=[scene])).endswith(remedy)


def test_the_command_line_adds_its_remedy():
    problem = problem_of(title={"Part one": "Spring"})
    assert cli_remedies.explained(problem).endswith("put the whole text in quotes.")
    captions = ["Hello.", {"en": "Bye.", "fr": "Salut."}]
    story = Story.parse({"scenes": [{"prompt": "x", "caption": text} for text in captions]})
    with pytest.raises(StoryloomError) as caught:
        edition(story, "fr")
    assert "`language: en`" in cli_remedies.explained(caught.value.problem)


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"title": HALF}, ("title",)),
        ({"title": {"fr": HALF}}, ("title", "fr")),
        ({"characters": {HALF: "a cat"}}, ("characters", HALF)),
        ({"places": {"Den": {"description": "x", "picture": HALF}}}, ("places", "Den", "picture")),
        (
            {"scenes": [TEXT_PAGE, {"prompt": "x", "dialogue": [HALF]}]},
            ("scenes", 1, "dialogue", 0),
        ),
        ({"settings": {"method": HALF}}, ("settings", "method")),
        ({"page": HALF}, ("page",)),
    ],
)
def test_half_a_character_is_a_problem_at_its_key(keys, key):
    problem = problem_of(**keys)
    assert problem.where.key == key
    assert b"U+D83D" in str(problem).encode()
