"""Weights and BREAK as people type them, and ordinary text that looks like them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyloom import Story
from storyloom.story.emphasis import parse, plain
from storyloom.story.noun_phrases import noun_span, up_to_noun


@pytest.mark.parametrize(
    ("typed", "text", "weights"),
    [
        ("a (red:1.3) fox", "a red fox", {"red": 1.3}),
        ("a ( red : .5 ), (fox:2.0)", "a red, fox", {"red": 0.5, "fox": 2}),
        ("((red)) (((fox))) [[fog]]", "red fox fog", {"red": 1.21, "fox": 1.331, "fog": 0.826}),
        ("(a (red:2.0) fox:1.5)", "a red fox", {"a": 1.5, "red": 3, "fox": 1.5}),
        ("((red:2.0))", "red", {"red": 2.2}),
        ("(score_9:1.2), (1girl:0.0)", "score_9, 1girl", {"score_9": 1.2, "1girl": 0}),
        (
            "in a (snowy wood)1.4, tall pines++, (fog)0.81",
            "in a snowy wood, tall pines, fog",
            {"snowy wood": 1.4, "pines": 1.21, "fog": 0.81},
        ),
        (
            "(old oak).9 by snow-capped+ hills",
            "old oak by snow-capped hills",
            {"old oak": 0.9, "snow-capped": 1.1},
        ),
        (r"(yui \(singer\):1.2)", "yui (singer)", {"yui (singer)": 1.2}),
        (r"\(red:1.3\) pines\++ fog\-- \BREAK", "(red:1.3) pines++ fog-- BREAK", {}),
        ("BREAK a fox BREAK snow, BREAK, (ice:2.0) BREAK", "a fox, snow, ice", {"ice": 2}),
    ],
)
def test_syntax_is_taken_out_and_weights_are_found(typed, text, weights):
    words = parse(typed)
    found = {words.text[a:b].strip(): round(weight, 3) for a, b, weight in words.weighted()}
    assert (words.text, found) == (text, weights)


@pytest.mark.parametrize(
    "text",
    [
        "a kite (torn), a [red] flag (a (small) one) :))",
        "waking (at 3:30), a screen (16:9), a map (scale 1:2.5), a girl (age: 7)",
        "a cake (age:7), a door (number:2), a baby (weight:3.5), a class (year)2",
        "Pip waits--, and then Bo (late)-- or Pim-",
        "reading about C++, graded B+, for ages 18+, watching Disney+",
        "waiting--and waiting -- then-- at last, two- or three-storey houses",
        'a sign saying "BREAK", a COFFEE BREAK, a break, BREAKFAST',
        "a phone (555)123, a kite (torn)--and a path C:\\kites",
    ],
)
def test_ordinary_text_is_left_as_it_is(text):
    words = parse(text)
    assert (words.text, set(words.weights), words.breaks) == (text, {1}, ())


@given(st.lists(st.sampled_from([*"()[]:+-\\, ", "fox", "1.3", "BREAK", "((", "))"]), max_size=20))
def test_every_character_knows_where_it_was_typed(pieces):
    typed = "".join(pieces)
    words = parse(typed, break_as_comma=False)
    assert words.text.count("fox") == typed.count("fox")
    assert list(words.origins) == sorted(set(words.origins))
    for character, origin in zip(words.text, words.origins, strict=True):
        assert character == (" " if origin in words.breaks else typed[origin])


@pytest.mark.parametrize(
    "description",
    [
        "a small (grey:1.3) fox in a hat",
        "(a small grey fox:1.2) in a hat",
        "a small grey ((fox)) in a (hat)1.4",
        "a small grey fox++ in a hat",
    ],
)
def test_a_weighted_description_keeps_its_noun(description):
    story = Story.parse({"characters": {"Pip": description}, "scenes": ["snow on (Pip:1.2)"]})
    assert description[slice(*noun_span(description))] == "fox"
    assert story.resolved_scenes[0].words == "snow on (the fox:1.2)"
    assert story.scene_text(0) == "a small grey fox in a hat, snow on the fox"
    assert plain(up_to_noun(description)) == "a small grey fox"
