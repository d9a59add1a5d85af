"""Warnings and errors as they reach the terminal."""

import pytest


@pytest.mark.parametrize(
    ("scene", "characters", "warning"),
    [
        ("Pip and Zed in the snow", {}, "'Zed', who is not one of the characters"),
        ("Zed waves at Pip", {}, "'Zed', who is not"),
        ("Pip hugs Zed", {}, "'Zed', who is not"),
        ("Pip in Paris at Christmas", {}, None),
        ("Pip on a hill", {"a": "a fox"}, "The name 'a' is also a common word"),
    ],
)
def test_names_that_would_be_misread_get_a_warning(author, storyloom, scene, characters, warning):
    author.write([scene], characters={"pip": "a fox"} | characters)
    said = storyloom("check", "story.yaml").err
    assert warning in said if warning else "characters" not in said


def test_control_codes_in_a_path_or_title_do_not_reach_the_terminal(author, storyloom):
    said = storyloom("draw", "--character=a fox", "--scene=at home", "--model=\x1b[31m\u202e/x").err
    assert r"\x1b[31m\u202e/x" in said
