"""Places and things in words, and the sentences of `reference`."""

import pytest

from storyloom import Method, Story, StoryloomError, StoryloomWarning
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.ids import PortraitId
from storyloom.planning.plan import plan_story

NAMES = {
    "characters": {"Pip": "a grey otter in a coat", "bo": "a green frog"},
    "places": {"Rosehill": "a white cottage with a blue door", "home": "a cosy burrow"},
    "things": {"kite": "an orange diamond kite"},
}
REFERENCE = Method.named("reference")


def story_of(*scenes, **more):
    return Story.parse(NAMES | {"scenes": scenes} | more)


def defaults(limit=4):
    return Capabilities(size=(64, 64), methods=("plain", "reference"), max_references=limit)


def shot_of(scene, limit=4, method=REFERENCE, **more):
    return plan_story(story_of(scene, **more), defaults(limit), method).scene_shots[0]


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ("Pip at Rosehill", "at a white cottage with a blue door"),
        ("Pip at home", "at a cosy burrow"),
        ("Pip flies the kite", "flies the orange diamond kite"),
        ("Pip flies a kite", "flies an orange diamond kite"),
        ("Pip flies his torn orange kite", "flies his torn orange diamond kite"),
        ("Pip on Rosehill's roof", "on the white cottage's roof"),
        (
            "Pip under the kite, as the kite dives",
            "under the orange diamond kite, as the kite dives",
        ),
        ("Pip in the garden at home", "in the garden at a cosy burrow"),
        ("Pip walks home", "walks home, a cosy burrow"),
        ("Pip looks for a home", "looks for a home"),
    ],
)
def test_other_methods_put_a_place_or_thing_into_words(prompt, words):
    assert shot_of(prompt, method=Method()).prompt.text == f"a grey otter in a coat {words}"


def test_a_place_does_not_stand_in_a_column():
    shot = shot_of("Pip with the kite at Rosehill", method=Method.named("anchor"))
    assert [subject.region for subject in shot.cast] == [(0, 0, 1, 1)]


@pytest.mark.parametrize(
    ("scene", "sentences"),
    [
        ("Bo waves at Pip", "The frog from image 1 waves at the otter from image 2."),
        (
            "Pip flies his kite at Rosehill!",
            "The otter from image 1 flies his kite (image 2) at the cottage from image 3!",
        ),
        (
            "Pip's hat on Bo, and Bo laughs",
            "The otter's hat on the frog from image 2, and the frog laughs.",
        ),
        ({"prompt": "in the snow", "cast": "Pip"}, "The otter from image 1 in the snow."),
        (
            {"prompt": "Snow falls", "cast": "Pip"},
            "Snow falls. The otter from image 1 is in the picture.",
        ),
        (
            "Pip walks home, and stays home",
            "The otter from image 1 walks home (image 2), and stays home.",
        ),
        (
            {"prompt": "the kite in a tree", "cast": "Pip"},
            "The kite (image 2) in a tree. The otter from image 1 is in the picture.",
        ),
        ({"prompt": "an empty beach", "cast": []}, "An empty beach."),
        (
            {"prompt": "Pip and Bo dance", "regions": {"Pip": "right", "bo": "left"}},
            "The otter from image 2 and the frog from image 1 dance. "
            "The frog is on the left. The otter is on the right.",
        ),
    ],
)
def test_each_name_is_tied_to_its_picture(scene, sentences):
    assert shot_of(scene).prompt.scenes == (sentences,)


@pytest.mark.parametrize(
    ("description", "prompt", "sentence"),
    [
        (
            "une loutre grise",
            "Pip saute, et Pip rit",
            "The character from image 1 saute, et the character from image 1 rit.",
        ),
        ("一只灰色的水獭", "Pip在雪地里跑。", "The character from image 1在雪地里跑。"),
    ],
)
def test_no_noun_is_guessed_in_another_language(description, prompt, sentence):
    shot = shot_of(prompt, characters={"Pip": description}, style="a picture of")
    assert shot.prompt.text == (
        f"Image 1 shows {description}. Draw a new picture with exactly the same look. {sentence}"
    )


def test_an_outfit_alone_gets_a_warning_with_other_methods():
    story = story_of({"prompt": "Pip asleep", "characters": {"Pip": "in pyjamas"}})
    plan_story(story, defaults(), REFERENCE).strategy.check()
    with pytest.warns(StoryloomWarning, match="'in pyjamas' replaces a character's whole"):
        plan_story(story, defaults(), Method()).strategy.check()


def test_past_the_limit_the_cast_come_first_and_the_rest_are_words():
    more = {"style": "an etching of", "style_picture": "style.png"}
    assert shot_of("at Rosehill, Pip meets Bo", 2, **more).prompt.text == (
        "Image 1 shows a grey otter in a coat. Image 2 shows a green frog. "
        "Draw a new picture with exactly the same looks. "
        "Style: an etching. "
        "At a white cottage with a blue door, the otter from image 1 meets the frog from image 2."
    )
    assert "art style of image 4" in shot_of("at Rosehill, Pip meets Bo", **more).prompt.identity


def test_scenes_with_one_outfit_share_a_variant_of_the_main_portrait():
    outfits = ("in pyjamas", "in pyjamas", "a grey otter in a coat")
    story = story_of(*({"prompt": "Pip", "characters": {"pip": outfit}} for outfit in outfits))
    plan = plan_story(story, defaults(), REFERENCE)
    main, variant = PortraitId("Pip"), PortraitId("Pip", "in pyjamas")
    assert story.scene_text(0).startswith(plan.portraits[variant].description)
    assert plan.portraits[variant].description == "a grey otter in pyjamas"
    sources = [[source.id for source in plan.sources[which]] for which in plan.shots]
    assert list(plan.portraits) == [main, variant]
    assert sources == [[], [main], [variant], [variant], [main]]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"things": {"pip": "a seed"}}, "are the same name"),
        ({"things": {"home": "a doll's house"}}, "both a place and a thing"),
        ({"scenes": [{"prompt": "at dawn", "cast": "home"}]}, "is a place or a thing"),
        ({"things": {"kite": "Pip's kite"}}, "names 'Pip'"),
        ({"style": {"picture": "a.png"}}, "as style_picture"),
        ({"things": {f"t{n}": "a toy" for n in range(51)}}, "to 50 things, not 51"),
    ],
)
def test_mistakes(more, message):
    with pytest.raises(StoryloomError, match=message):
        story_of("Pip", **more)


def test_a_file_keeps_names_as_typed_and_finds_pictures_beside_it(tmp_path):
    (file := tmp_path / "story.yaml").write_text(
        "characters: {Pip: a fox}\nscenes: [Pip by the rose at Rose]\nstyle_picture: s.png\n"
        "Places:\n  Rose: {Description: an inn, picture: inn.png}\n"
    )
    story = Story.read(file)
    assert story.resolved_scenes[0].words == "by the rose at an inn"
    assert story.places["Rose"].picture == str(tmp_path / "inn.png")
    assert story.style_picture == str(tmp_path / "s.png")
