from random import Random

import pytest

from storyloom.vision.eyes import Eyes
from storyloom.vision.judge import Member, Verdict, judge, most_questions
from tests.vision.scripted import FOX, PICTURE, PORTRAIT, Scripted

PIP = Member("Pip", "a fox", PORTRAIT)
SCENE = "the fox runs with a kite by the sea"
RED_SHIRT = {"What color is the fox's shirt": "Red.", "shirt blue": "No."}
NOT_THE_SCENE = {'Does this picture show "': "No."}
LETTERING = {"written words": "Yes.", "writing say": "FXO HAPY"}


def verdict(changes, cast=(PIP,), scene=SCENE, portrait=FOX):
    return judge(Scripted(portrait, FOX | changes), PICTURE, cast, scene)


def test_a_picture_like_its_portrait_passes():
    assert verdict({}) == Verdict()
    assert verdict({"What color is the fox's shirt": "It is navy."}) == Verdict()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (RED_SHIRT, "Pip's shirt is red here, and blue in the portrait."),
        (
            {"What color is the fox's fur": "Gray.", "any orange": "No."},
            "Pip's fur is grey here, and orange in the portrait.",
        ),
        (
            {"wearing a crown": "No.", "What is on": "There is nothing on its head."},
            "Pip wears no crown here, unlike in the portrait.",
        ),
        (
            {"What color is the fox's shirt": "It has no shirt.", "wearing a shirt": "No."},
            "Pip wears no shirt here, unlike in the portrait.",
        ),
        (
            {"Is there a fox": "No.", "How many foxes": "There are none."},
            "Pip does not seem to be in the picture.",
        ),
        (
            {"How many foxes": "Two.", "more than one fox": "Yes."},
            "The picture shows 2 foxes, and should show only Pip.",
        ),
        (
            NOT_THE_SCENE | {"character by the sea": "Yes."},
            'The picture does not seem to show "with a kite".',
        ),
        (
            NOT_THE_SCENE | {"character with a kite": "Yes.", "Where": "A kitchen."},
            'The picture does not seem to show "by the sea".',
        ),
        (
            NOT_THE_SCENE | {"Is the character": "Yes.", "unrelated": "Yes."},
            "The picture does not seem to show what the scene asks for.",
        ),
        (LETTERING, "The picture has lettering that the scene does not ask for."),
    ],
)
def test_each_fault_has_its_reason(changes, reason):
    assert verdict(changes) == Verdict((reason,), missing=int("seem to be in" in reason))


@pytest.mark.parametrize(
    ("changes", "what"),
    [
        ({"What color is the fox's shirt": "Red."}, "Pip's shirt"),
        ({"How many foxes": "2"}, "how many foxes there are"),
        ({"written words": "Yes.", "writing say": "5"}, "whether there is stray lettering"),
        (NOT_THE_SCENE | {"Is the character": "Yes."}, "whether the scene is what was asked"),
    ],
)
def test_answers_that_disagree_are_neither_a_pass_nor_a_doubt(changes, what):
    assert verdict(changes) == Verdict((), (what,))


@pytest.mark.parametrize("answer", [None, "", "No idea.", "I'm sorry, no.", "Bananas"])
def test_unusable_answers_are_not_judged(answer):
    for portrait in ({}, FOX):
        found = judge(Scripted(portrait, {}, answer), PICTURE, [PIP], SCENE)
        assert not found.reasons
        assert {
            "whether Pip is there",
            "whether the scene is what was asked",
            "whether there is stray lettering",
        } < set(found.not_judged)


def test_what_the_portrait_does_not_wear_is_doubted_unless_the_scene_asks_for_it():
    bare = FOX | {"wearing clothes": "No.", "What is on": "Ears."}
    dressed = {"wearing a hat": "Yes."}
    assert verdict(dressed, portrait=bare).reasons == (
        "Pip wears clothes here, and none in the portrait.",
        "Pip wears a crown here, and none in the portrait.",
    )
    assert verdict(dressed, scene="the fox tries on a cape and a crown", portrait=bare) == Verdict()


def test_the_top_of_a_hill_is_not_a_change_of_clothes():
    assert verdict(RED_SHIRT, scene="the fox on top of a hill").reasons


def test_a_portrait_whose_colour_is_not_confirmed_gives_no_pass():
    found = verdict({}, portrait=FOX | {"shirt blue": "No."})
    assert found == Verdict((), ("whether Pip looks as in the portrait",))


def test_a_hat_whose_new_colour_also_fits_the_portrait_is_not_doubted():
    orange = {"What color is the fox's crown": "Orange.", "crown gold": "No."}
    assert verdict(orange).reasons == ("Pip's crown is orange here, and gold in the portrait.",)
    assert verdict(orange, portrait=FOX | {"crown orange": "Yes."}) == Verdict((), ("Pip's crown",))


def test_an_outfit_or_a_missing_portrait_is_judged_by_the_description():
    outfit = Member("Pip", "a fox in a red shirt", PORTRAIT, is_as_in_portrait=False)
    reason = "Pip's shirt is blue here, and red in the description."
    for member in (outfit, Member("Pip", outfit.description, None)):
        assert verdict(RED_SHIRT, [member]) == Verdict()
        assert verdict({}, [member]) == Verdict((reason,))


@pytest.mark.parametrize("scene", ['the fox shouts "Hello"', "the fox paints two signs"])
def test_lettering_that_the_scene_asks_for_is_not_stray(scene):
    assert verdict(LETTERING, scene=scene) == Verdict()


def test_others_of_its_kind_that_the_scene_asks_for_are_not_doubted():
    crowd = {"How many foxes": "5", "more than one fox": "Yes."}
    assert verdict(crowd, scene="the fox meets some foxes") == Verdict()


def test_a_figure_that_the_model_misses_in_its_portrait_is_not_called_missing():
    unseen = {"Is there a fox": "No.", "How many foxes": "0", "Is there a character": "Yes."}
    found = verdict(unseen, portrait=FOX | unseen)
    assert not found.reasons
    assert "whether Pip is there" in found.not_judged


@pytest.mark.parametrize(
    ("in_portrait", "here", "is_doubted"),
    [("A fox.", "A dragon.", True), ("A fox.", "A fox.", False), ("A dog.", "A pig.", False)],
)
def test_an_open_question_settles_whether_a_figure_is_there(in_portrait, here, is_doubted):
    changes = {"Is there a fox": "No.", "What kind of creature": here}
    found = verdict(changes, portrait=FOX | {"What kind of creature": in_portrait})
    assert ("Pip does not seem to be in the picture." in found.reasons) == is_doubted


def test_each_of_a_cast_is_checked():
    cast = [PIP, Member("Bolt", "a silver robot", None), Member("Ada", "an old woman", None)]
    robot = {"Is there a robot": "Yes", "How many robots": "1", "What color is the robot?": "Red"}
    assert verdict(robot | {"How many women": "0"}, cast).reasons == (
        "Bolt is red here, and silver in the description.",
        "Ada does not seem to be in the picture.",
    )


def test_two_of_one_kind_are_counted_together_and_each_is_looked_for():
    cast = [Member("Ann", "a girl with red hair", None), Member("Bo", "a girl in a cap", None)]
    girls = {"Is there a girl in": "Yes", "How many girls": "2", "with red hair": "Yes"}
    assert verdict(girls | {"with a cap": "Yes"}, cast) == Verdict()
    assert verdict(girls | {"How many girls": "1"}, cast).reasons == (
        "The picture shows too few girls for Ann and Bo.",
        "No girl here has a cap, as in Bo's description.",
    )


class Erratic(Eyes):
    """Says yes to most about a portrait, and no to most about a picture, to be asked the most."""

    name = "erratic"

    def __init__(self, seed):
        self.rng = Random(seed)
        self.asked = 0

    def answer(self, picture, question):
        self.asked += 1
        if "yes or no" in question:
            is_yes = self.rng.random() < (0.95 if picture is PORTRAIT else 0.5)
            return "Yes" if is_yes else "No"
        return self.rng.choice(["red", "blue", "green", "pink", ""]) + " 2 shirt hat scarf"


@pytest.mark.parametrize("size", [0, 1, 2])
def test_no_answers_lead_to_more_questions_than_are_quoted(size):
    cast = [Member(noun, f"a {noun}", PORTRAIT) for noun in ("girl", "robot")[:size]]
    most = 0
    for seed in range(500):
        eyes = Erratic(seed)
        judge(eyes, PICTURE, cast, "in a wood with a kite by a pond under a tree at night")
        most = max(most, eyes.asked)
    assert 0.75 * most_questions(size) < most <= most_questions(size)
