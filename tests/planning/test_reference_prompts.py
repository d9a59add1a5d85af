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
        ("Pip on Rosehill's roof", "on the cottage's roof, a white cottage with a blue door"),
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


def test_names_are_tied_to_their_pictures_before_the_author_s_sentence():
    scene = {"prompt": "Bo flies Pip's kite at Rosehill!", "shot": "WS, crane up", "cast": "bo"}
    assert shot_of(scene, style="an etching of").prompt.text == (
        "Image 1 shows Bo: a green frog. "
        "Image 2 shows the kite: an orange diamond kite. "
        "Image 3 shows Rosehill: a white cottage with a blue door. "
        "Draw a new picture of Bo. "
        "Keep who each character is: the same face, hair, build and colours, "
        "and the same clothes unless the scene changes them. "
        "Keep each place and thing recognisable, and show it as the scene describes it. "
        "Style: an etching. "
        "Wide shot: Bo flies Pip's kite at Rosehill!"
    )


def test_a_thing_that_only_the_shot_names_is_described():
    text = shot_of({"prompt": "Pip waves", "shot": "CU on the kite"}).prompt.text
    assert "The kite looks like this: an orange diamond kite." in text


def test_regions_are_said_after_the_sentence():
    scene = {"prompt": "Pip and Bo dance", "regions": {"Pip": "right", "bo": "left"}}
    assert shot_of(scene).prompt.scenes == (
        "The scene: Pip and Bo dance. Bo is on the left. Pip is on the right.",
    )


@pytest.mark.parametrize(
    ("keys", "room"),
    [
        ({"caption": "Hello.", "layout": "full"}, ["calm, open area of background at the top"]),
        ({"caption": "Hello.", "layout": "spread"}, ["calm, open area", "left or right of the"]),
        ({"layout": "spread"}, ["left or right of the centre"]),
        ({"layout": "full"}, []),
    ],
)
def test_a_page_asks_for_the_room_that_it_needs(keys, room):
    plan = plan_story(story_of({"prompt": "Pip sits"} | keys, "Bo"), defaults(), REFERENCE)
    _, *sentences = plan.scene_shots[0].prompt.scenes[0].split(". ")
    assert len(sentences) == len(room)
    assert all(words in sentence for words, sentence in zip(room, sentences, strict=True))


def test_a_cover_asks_for_room_for_its_title():
    plan = plan_story(story_of("Bo", cover="Pip sits"), defaults(), REFERENCE)
    assert ["top third" in shot.prompt.text for shot in plan.scene_shots] == [False, True]


def test_past_a_full_sheet_the_cast_come_first_and_the_rest_are_words():
    more = {"style_picture": "style.png"}
    assert shot_of("at Rosehill, Pip and Bo take the kite home", 1, **more).prompt.text.startswith(
        "Image 1 is a sheet of separate pictures, and not a layout. "
        "At the top left of it is Pip: a grey otter in a coat. "
        "At the top right of it is Bo: a green frog. "
        "At the bottom left of it is Rosehill: a white cottage with a blue door. "
        "At the bottom right of it is the kite: an orange diamond kite. "
        "The home looks like this: a cosy burrow. Draw"
    )
    assert "art style from image 4" in shot_of("at Rosehill, Pip meets Bo", **more).prompt.identity


def test_what_no_sheet_can_hold_is_named_in_a_warning():
    plan = plan_story(story_of("Pip", style_picture="style.png"), defaults(1), REFERENCE)
    with pytest.warns(StoryloomWarning, match="words stand in for the style picture in scene 1"):
        plan.strategy.check()


def test_no_scene_starts_from_the_noise_of_its_own_portrait():
    first = plan_story(story_of("Pip"), defaults(), REFERENCE)
    seed = first.shots[PortraitId("Pip")].sampling.seed
    plan = plan_story(story_of({"prompt": "Pip", "seed": seed}), defaults(), REFERENCE)
    portrait, scene = plan.shots.values()
    assert portrait.sampling.seed == seed
    assert scene.sampling.seed != seed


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
