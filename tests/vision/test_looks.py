import pytest

from storyloom.vision.looks import MOST_QUESTIONS, seen_in
from tests.vision.scripted import FOX, PORTRAIT, Scripted


def words(script, description="a fox", otherwise="No."):
    return seen_in(Scripted(script, otherwise=otherwise), PORTRAIT, description)


@pytest.mark.parametrize(
    ("description", "seen"),
    [
        ("a fox", "with orange fur, wearing a blue shirt and a crown"),
        ("a grey fox", "wearing a blue shirt and a crown"),
        ("a fox with a silver coat", "wearing a crown"),
        ("a fox in a red shirt", "with orange fur, wearing a crown"),
        ("a fox in a raincoat and a hat", "with orange fur"),
        ("a fox in a shirt", "with orange fur, wearing a blue shirt and a crown"),
        ("a fox in a shirt of red", "with orange fur, wearing a crown"),
        ("a fox dressed as a sailor", "with orange fur, wearing a crown"),
        ("a fox with no hat", "with orange fur, wearing a blue shirt"),
    ],
)
def test_only_what_the_description_leaves_open_is_noted(description, seen):
    assert words(FOX, description) == seen


@pytest.mark.parametrize(
    ("denied", "seen"),
    [
        ("any orange", "wearing a blue shirt and a crown"),
        ("wearing clothes", "with orange fur, wearing a crown"),
        ("shirt blue", "with orange fur, wearing a shirt and a crown"),
        ("wearing a crown", "with orange fur, wearing a blue shirt"),
    ],
)
def test_a_point_that_is_not_confirmed_is_dropped(denied, seen):
    assert words(FOX | {denied: "No."}) == seen


GIRL = {
    "Is there a girl": "**Yes**, there is.",
    "a human": "Yes",
    "What color is the girl's hair": "Her hair is dark brown.",
    "What garment": "She is wearing a dress, not a coat.",
    "What color is the girl's dress": "Red and white",
    "What is on": "A beret.",
    "What color is the girl's beret": "Black",
    "What accessory": "Round glasses",
}


def test_a_person_has_hair_and_takes_the_most_questions():
    eyes = Scripted(GIRL, otherwise="Yes.")
    seen = seen_in(eyes, PORTRAIT, "a girl")
    assert seen == "with brown hair, wearing a red and white dress and a beret and glasses"
    assert len(eyes.asked) == MOST_QUESTIONS
    assert "hair" not in words(GIRL, "a red-haired girl", "Yes.")


def test_a_robot_has_a_body():
    robot = {"Is there a robot": "Yes", "What color is the robot?": "Gray", "any grey": "Yes"}
    assert words(robot, "a robot") == "with a grey body"


def test_no_word_of_an_answer_but_a_known_one_reaches_the_prompt():
    answer = "(blue:1.9) [Pip]\n<lora:x> shirt " + "very " * 500
    script = FOX | {"What garment": answer, "What color is the fox's shirt": answer}
    assert words(script) == "with orange fur, wearing a blue shirt and a crown"


@pytest.mark.parametrize("answer", [None, "", "Sorry, I cannot see a blue shirt.", "42"])
def test_unusable_answers_give_no_words(answer):
    assert words({}, otherwise=answer) == ""
