import pytest

from storyloom import Method, Story, StoryloomError, StoryloomWarning
from tests.shots import plan

CAST = {"pim": "a grey otter in a coat", "bo": "a green frog", "unused": "a moth"}
PIM, BO = CAST["pim"], CAST["bo"]


def story_of(*scenes, characters=CAST, **more):
    return Story.parse({"characters": characters, "scenes": scenes, **more})


@pytest.mark.parametrize(
    ("scene", "identity", "words"),
    [
        ("Pim and Bo by the sea", f"{PIM} and {BO}", "by the sea"),
        ("BO, PIM by the sea", f"{BO} and {PIM}", "by the sea"),
        ("Pim waves at Bo", f"{PIM} and {BO},", "the otter waves at the frog"),
        ("in Bo's boat, by a pimento", f"{BO},", "in the frog's boat, by a pimento"),
        ("Bo's boat", f"{BO},", "the frog's boat"),
        ("Bo", f"{BO},", "the frog"),
        ("Bo and a kite", f"{BO},", "the frog and a kite"),
        ("little Bo asleep", f"{BO},", "little frog asleep"),
        ({"prompt": "at sea", "cast": "Bo, pim"}, f"{BO} and {PIM}", "at sea"),
        ({"prompt": "at sea", "cast": []}, "", "at sea"),
        (
            'Bo hugs brave Pim by a sign, "PIM"',
            f"{BO} and {PIM},",
            'the frog hugs brave otter by a sign, "PIM"',
        ),
        ({"prompt": "near Pim", "characters": {"pim": "a seal"}}, "a seal,", "near the seal"),
        ({"prompt": "Snow falls", "cast": "Bo"}, f"{BO},", "Snow falls"),
        ({"prompt": "Bo dreams of Pim", "cast": "Bo"}, BO, "dreams of Pim"),
        ({"prompt": "Pim's empty bed", "cast": []}, "", "Pim's empty bed"),
    ],
)
def test_names_become_descriptions(scene, identity, words):
    story = story_of(scene)
    assert (story.identity(0), story.resolved_scenes[0].words) == (identity, words)


@pytest.mark.parametrize(
    ("characters", "scene", "words"),
    [
        ({"a1": "a red fox", "b1": "a blue fox"}, "A1 hugs B1", "the red fox hugs the blue fox"),
        ({"ann": "a girl riding a bike"}, "rain on Ann", "rain on the girl"),
        ({"pip": "a fox", "olive": "an owl"}, "Pip eats an olive", "eats an olive"),
        ({"Olive": "an owl named Olive"}, "rain on Olive", "rain on the owl"),
        ({"bo": "a man smiling kindly"}, "rain on Bo", "rain on the man smiling kindly"),
        ({"pip": "a fox", "bo": "a cat"}, "Pip在雪地里", "the fox在雪地里"),
        ({"Rose": "a girl"}, "Rose picks a rose", "picks a rose"),
        ({"fox": "a red fox", "owl": "an owl"}, "the owl sees the fox", "the owl sees the fox"),
        (
            {"Mr. Bo": "a frog", "Bo": "a cat"},
            "Bo and the pond of Mr. Bo",
            "the cat and the pond of the frog",
        ),
        ({"小明": "a boy"}, "小明 at sea", "at sea"),
    ],
)
def test_kinds_of_name(characters, scene, words):
    assert story_of(scene, characters=characters).resolved_scenes[0].words == words


@pytest.mark.parametrize(
    ("tik", "words"),
    [
        ("a small robot made of tin", "the robot"),
        ("a girl about seven", "the girl"),
        ("a 7-year-old girl, curly hair, freckles", "the girl"),
        ("a tall glorp with feelers", "the tall glorp with feelers"),
        ("a fox terrier puppy", "the puppy"),
        ("a bear keeper's apprentice", "the bear keeper's apprentice"),
        ("a giant red squirrel", "the squirrel"),
        ("a giant talking carrot", "the giant talking carrot"),
        ("a giant, friendly glorp", "the giant, friendly glorp"),
        ("a garden swing with ropes", "the garden swing with ropes"),
        ("une loutre grise", "une loutre grise"),
        ({"description": "a tall glorp with feelers", "noun": "alien"}, "the alien"),
    ],
)
def test_a_name_becomes_a_noun_only_if_that_is_sure_or_given(tik, words):
    story = story_of("Bo waves at Tik", characters={"bo": BO, "Tik": tik})
    assert story.resolved_scenes[0].words == f"the frog waves at {words}"


NORA = "a five-year-old girl with brown skin, two puffs of black hair"


@pytest.mark.parametrize(
    ("usual", "typed", "whole"),
    [
        (f"{NORA} and a red duffle coat", "in striped pyjamas", f"{NORA}, in striped pyjamas"),
        (f"{NORA} and a red duffle coat", "striped pyjamas", f"{NORA}, in striped pyjamas"),
        ("an otter in a black and white scarf", "wearing a cape", "an otter wearing a cape"),
        ("a man in a coat with brass buttons", "in a suit", "a man in a suit"),
        ("a man wearing a coat and glasses", "in a suit", "a man wearing glasses, in a suit"),
        ("a boy in a wheelchair", "in pyjamas", "a boy in a wheelchair, in pyjamas"),
        (
            "a boy in a coat",
            "in pyjamas under his coat",
            "a boy in a coat, in pyjamas under his coat",
        ),
        ("a boy in a coat", "with a black eye", "a boy in a coat, with a black eye"),
        ("a boy in a coat", "barefoot, in pyjamas", "a boy, barefoot, in pyjamas"),
        ("a boy in a coat", "soaking wet", "a boy in a coat, soaking wet"),
        ("a boy in a coat", "without his coat", "a boy without his coat"),
        ("a boy in a coat", "a warm, woolly jumper", "a boy in a warm, woolly jumper"),
        ("a boy in a coat", "wearing glasses", "a boy in a coat, wearing glasses"),
        ("a boy in a coat", "holding a hat", "a boy in a coat, holding a hat"),
        ("a boy in jeans and shoes", "in wellies", "a boy in jeans, in wellies"),
        ("a boy in a coat over a blue shirt", "in a suit", "a boy in a suit"),
        ("a boy in a coat holding a teddy", "in a suit", "a boy holding a teddy, in a suit"),
        ("a boy in a T-shirt with a star on it", "in a suit", "a boy in a suit"),
        ("a boy with a big, floppy hat", "in a suit", "a boy in a suit"),
        ("A thin boy. He wears a red coat.", "in a suit", "A thin boy in a suit"),
        ("a girl in a hijab and a dress", "in jeans", "a girl in a hijab, in jeans"),
        ("a dog with a golden coat", "in a cape", "a dog with a golden coat, in a cape"),
        ("a fox, orange and white, green scarf", "in a suit", "a fox, orange and white, in a suit"),
        ("a boy in a coat", "old man", "old man"),
        ("a boy in a coat", "an old man", "an old man"),
    ],
)
def test_an_outfit_changes_only_the_clothes(usual, typed, whole):
    story = story_of({"prompt": "asleep", "characters": {"Kit": typed}}, characters={"Kit": usual})
    assert story.scene_text(0) == f"{whole} asleep"


def test_one_character_is_in_every_scene_and_story_of_keeps_its_words():
    assert story_of("at sea", characters={"pim": PIM}).identity(0) == PIM
    assert Story.of("a cat", ["a cat asleep"]).resolved_scenes[0].words == "a cat asleep"


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"prompt": "at sea", "cast": ["pym"]}, r"scene 2 \('at sea'\).*Did you mean 'pim'"),
        ({"prompt": "at sea", "characters": {"pym": "x"}}, "Did you mean 'pim'"),
        ({"prompt": "x", "cast": [], "characters": {"bo": "x"}}, "'bo' is described here"),
        ({"prompt": "x", "characters": {"bo": "Pim's friend"}}, "'bo' names 'pim'"),
    ],
)
def test_faults_name_the_scene(scene, message):
    with pytest.raises(StoryloomError, match=message):
        story_of("Pim at home", scene)


def test_an_absent_character_never_enters_a_prompt(sdxl_spec):
    nobody = {"prompt": "a beach", "cast": []}
    story = story_of(
        nobody, "Pim runs", "Bo hops", "Pim and Bo sit", "Pim naps", style="a sketch of"
    )
    assert [shot.prompt.text for shot in plan(story, sdxl_spec, Method.named("decorstory"))] == [
        "a sketch of a beach",
        f"a sketch of {PIM} runs naps",
        f"a sketch of {BO} hops",
        f"a sketch of {PIM} and {BO} sit",
        f"a sketch of {PIM} runs naps",
    ]


def test_a_scene_that_names_nobody_gets_a_warning(sdxl_spec):
    with pytest.warns(StoryloomWarning, match="No character is named in scene 1"):
        plan(story_of("at sea"), sdxl_spec, Method())


@pytest.mark.parametrize(
    ("prompt", "characters", "doubt"),
    [
        ("The empty quay. Pim is gone.", CAST, "Pim is gone"),
        ("a gull lands on Pim's bicycle", CAST, "Pim's bicycle"),
        ("Pim has left the room", CAST, "Pim has left the room"),
        ("She is gone.", {"pim": PIM}, "She is gone"),
        ("the moon over the empty pond", {"pim": PIM}, "the moon over the empty pond"),
        ("Bo at the table without Pim", CAST, "without Pim"),
        ("a cottage at dawn. No people.", {"pim": PIM}, "No people"),
    ],
)
def test_a_cast_that_the_prompt_seems_to_contradict_gets_a_warning(
    sdxl_spec, prompt, characters, doubt
):
    with pytest.warns(StoryloomWarning, match=f"(?i)says .{doubt}., but 'pim' will be drawn"):
        plan(story_of(prompt, characters=characters), sdxl_spec, Method())
    decided = story_of({"prompt": prompt, "cast": []}, characters=characters)
    assert PIM not in plan(decided, sdxl_spec, Method())[0].prompt.text


@pytest.mark.parametrize(
    "prompt",
    [
        "Pim in an empty room",
        "Pim left the house",
        "Pim in Pim's bed",
        "Pim's tired face",
        "Pim's running home",
        "Pim is missing a tooth",
        "holding an empty cup",
        "She finds an abandoned kitten",
    ],
)
def test_an_ordinary_mention_gets_no_warning(sdxl_spec, prompt):
    story = story_of(prompt, characters={"pim": PIM})
    assert PIM in plan(story, sdxl_spec, Method())[0].prompt.text


def test_the_one_who_looks_in_a_point_of_view_shot_gets_a_warning(sdxl_spec):
    with pytest.warns(StoryloomWarning, match="pim's POV., but 'pim' will be drawn"):
        plan(story_of({"prompt": "Bo climbs", "shot": "Pim's POV"}), sdxl_spec, Method())


def test_unknown_clothes_that_replace_a_description_get_a_warning(sdxl_spec):
    with pytest.warns(StoryloomWarning, match="'a kaftan' replaces the whole description"):
        plan(story_of({"prompt": "Bo sits", "characters": {"bo": "a kaftan"}}), sdxl_spec, Method())


def test_a_misspelt_name_in_a_prompt_gets_a_warning(sdxl_spec):
    with pytest.warns(StoryloomWarning, match="scene 1 .* has 'Pym'. Did you mean 'pim'"):
        plan(story_of("Bo and Pym in Paris"), sdxl_spec, Method())


def test_a_name_in_the_style_is_refused():
    with pytest.raises(StoryloomError, match="the style names 'pim'"):
        story_of("Bo at sea", style="Pim's drawing of")


def test_seeds_and_negatives_come_from_scene_then_character_then_story(sdxl_spec):
    story = story_of(
        "Pim sits",
        "Pim and Bo sit",
        {"prompt": "Bo sits", "seed": 5, "negative": ""},
        characters=CAST | {"bo": {"description": BO, "seed": 0}},
        settings={"seed": 9, "negative": "blur"},
    )
    samplings = [shot.sampling for shot in plan(story, sdxl_spec, Method())]
    assert [(s.seed, s.negative) for s in samplings] == [(9, "blur"), (0, "blur"), (5, "")]
