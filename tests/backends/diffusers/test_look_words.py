"""Choosing words for a portrait's look, and putting them into a prompt."""

import pytest

from storyloom import Method, Story
from storyloom.backends.diffusers.sharing.anchor import mentions_and_clauses
from storyloom.backends.diffusers.sharing.look_words import (
    find_look_words,
    for_outfit,
    for_scene,
    with_look_words,
)
from storyloom.planning.found_words import LookWords
from tests.shots import plan


def found(description, helpful, known_words=None):
    """Searches with a model whose error each of the `helpful` phrases multiplies by its value."""

    def errors(texts):
        for text in texts:
            error = 1.0
            for phrase, factor in helpful.items():
                error *= factor if phrase in text else 1
            yield error

    def listed(texts):
        return list(errors(texts))

    return find_look_words(description, listed, listed, known_words)


LOOK = {"orange fox": 0.6, "wearing blue": 0.6, "crown": 0.9}


@pytest.mark.parametrize(
    ("description", "helpful", "words"),
    [
        ("a fox", LOOK, ("orange", "blue", "a crown")),
        ("a fox", {}, ("", "", "")),
        ("a fox", {"wearing blue": 0.99, "crown": 0.99}, ("", "", "")),
        ("a Gray fox", LOOK | {"orange": 0.5}, ("", "orange", "a crown")),
        ("a fox in red boots and a hat", LOOK, ("orange", "", "")),
        # Orange helps the most in either place, so it is first taken for the clothes.
        ("a fox", {"orange": 0.5, "blue": 0.7, "orange fox": 0.9}, ("orange", "blue", "")),
    ],
)
def test_a_word_is_added_only_if_it_helps_and_is_not_said(description, helpful, words):
    assert found(description, helpful) == LookWords(*words)


@pytest.mark.parametrize(
    ("description", "worded"),
    [
        ("a little fox", "a black little fox wearing red with a hat"),
        ("a fox wearing blue", "a black fox wearing blue with a hat"),
        ("a girl", "a girl wearing red with a hat"),
        ("a farmer", "a farmer wearing red with a hat"),
        ("a Nigerian schoolboy", "a Nigerian schoolboy wearing red with a hat"),
        ("a lighthouse keeper", "a lighthouse keeper wearing red with a hat"),
        ("a girl, curly hair, freckles", "a girl, curly hair, freckles wearing red with a hat"),
        ("a girl with a fox", "a girl with a fox wearing red with a hat"),
        ("a teal dragon", "a teal dragon wearing red with a hat"),
        ("a fox with teal fur", "a fox with teal fur wearing red with a hat"),
        ("a boy wearing dungarees", "a boy wearing dungarees with a hat"),
        ("a girl with green eyes", "a girl with green eyes wearing red with a hat"),
        ("a girl with a green coat and a cap", "a girl with a green coat and a cap"),
    ],
)
def test_no_word_colours_a_person_or_contradicts_the_description(description, worded):
    helpful = {"a black ": 0.5, "wearing red": 0.5, "a hat": 0.5}
    assert found(description, helpful).added_to(description) == worded


@pytest.mark.parametrize(
    ("scene", "kept"),
    [
        ("bows, and drinks two glasses of milk in a meadow", ("pink", "blue", "a hat")),
        ("in a yellow raincoat", ("pink", "", "")),
        ("asleep in bed in pyjamas", ("pink", "", "")),
        ("swimming in a swimsuit", ("pink", "", "")),
        ("all in black", ("pink", "", "")),
        ("in a green meadow", ("pink", "blue", "a hat")),
        ("takes off his tall hat", ("pink", "blue", "")),
        ("wearing a crown", ("pink", "", "")),
    ],
)
def test_what_a_scene_says_is_worn_wins(scene, kept):
    assert for_scene(LookWords("pink", "blue", "a hat"), scene) == LookWords(*kept)


def test_another_outfit_keeps_the_body_s_colour_unless_it_gives_one():
    words = LookWords("pink", "blue", "a hat")
    assert for_outfit(words, "a fox in red pyjamas") == LookWords("pink")
    assert for_outfit(words, "a white fox") == for_outfit(words, "a teal fox") == LookWords()


def test_words_go_before_a_description_s_ending():
    assert LookWords(clothes="red").edits("a fox. BREAK") == [(5, 5, " wearing red")]


@pytest.mark.parametrize(
    ("scene", "pip_s", "bo_s"),
    [
        ("pip waving and bo sitting at night", [" waving and the "], [" sitting"]),
        ("pip waving and bo running through the forest", [" waving and the "], [" running"]),
        ("pip waving and bo climbing a steep snowy hill", [" waving and the "], []),
        ("at night, pip and bo sitting", [" and the "], []),
        ("pip in the forest with bo", [], []),
    ],
)
def test_an_action_belongs_to_its_character_and_the_place_to_all(sdxl_spec, scene, pip_s, bo_s):
    story = Story.parse({"characters": {"pip": "a fox", "bo": "an owl"}, "scenes": [scene]})
    [shot] = plan(story, sdxl_spec, Method.named("anchor"))
    pip, bo = ([shot.prompt.text[a:b] for a, b in own] for own in mentions_and_clauses(shot))
    assert (pip, bo) == (["a fox", "fox", *pip_s], ["an owl", "owl", *bo_s])


def test_only_words_that_the_model_knows_are_tried():
    assert found("a fox", LOOK, {"blue", "hat"}) == LookWords(clothes="blue")


@pytest.mark.parametrize(
    ("description", "worded"),
    [
        ("a little fox", "an orange little fox wearing blue with a hat"),
        ("The fox", "The orange fox wearing blue with a hat"),
        ("fox", "fox wearing blue with a hat"),
        ("a (fox:1.2)", "an orange (fox:1.2) wearing blue with a hat"),
    ],
)
def test_the_words_go_into_each_description_and_the_spans_follow(sdxl_spec, description, worded):
    cast = {"pip": description, "bo": "an owl"}
    story = Story.parse({"style": "a picture of", "characters": cast, "scenes": ["pip with bo"]})
    [shot] = plan(story, sdxl_spec, Method.named("anchor"))
    new = with_look_words(shot, [LookWords("orange", "blue", "a hat"), LookWords("pink")])
    text = new.prompt.text
    assert [text[slice(*role.span)] for role in new.cast] == [worded, "a pink owl"]
    assert [text[slice(*role.noun)] for role in new.cast] == ["fox", "owl"]
    assert new.prompt.scenes == shot.prompt.scenes
