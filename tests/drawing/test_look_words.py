"""Choosing words for a portrait's look, and putting them into a prompt."""

import pytest

from storyloom import Method, Story
from storyloom.drawing.sharing.look_words import LookWords, find_look_words, with_look_words
from storyloom.planning.plan import plan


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

    return find_look_words(description, description.index("fox"), listed, listed, known_words)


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


def test_only_words_that_the_model_knows_are_tried():
    assert found("a fox", LOOK, {"blue", "hat"}) == LookWords(clothes="blue")


@pytest.mark.parametrize(
    ("description", "worded"),
    [
        ("a little fox", "an orange little fox wearing blue with a hat"),
        ("The fox", "The orange fox wearing blue with a hat"),
        ("fox", "orange fox wearing blue with a hat"),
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
