"""Answers are kept in a file, whatever happens to it."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from storyloom.errors import StoryloomWarning
from storyloom.vision.eyes import Eyes
from storyloom.vision.remembering import RememberingEyes

RED = Image.new("RGB", (4, 4), "red")
BLUE = Image.new("RGB", (4, 4), "blue")


class Counting(Eyes):
    name = "counting"
    asked = 0

    def answer(self, picture, question):
        time.sleep(0.002)
        self.asked += 1
        return None if question == "Rude?" else f"answer {self.asked}"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "answers.jsonl"


@pytest.fixture
def reopened(file):
    source = Counting()
    return lambda model="a/b": RememberingEyes(source, model, file)


def test_an_answer_is_kept_by_model_pixels_and_question(reopened):
    assert reopened().answer(RED, "Fox?") == reopened().answer(RED.copy(), "Fox?") == "answer 1"
    assert reopened().answer(BLUE, "Fox?") == "answer 2"
    assert reopened().answer(RED, "Cat?") == "answer 3"
    assert reopened("a/c").answer(RED, "Fox?") == "answer 4"


def test_a_question_with_no_answer_is_asked_once_in_each_run(reopened):
    for run in (1, 2):
        eyes = reopened()
        assert [eyes.answer(RED, "Rude?"), eyes.answer(RED, "Rude?")] == [None, None]
        assert eyes.source.asked == run


def test_threads_with_the_same_question_share_one_answer(reopened):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(reopened().answer, [RED] * 4, ["Fox?"] * 4)) == {"answer 1"}


def test_damage_costs_only_the_damaged_answer(reopened, file):
    reopened().answer(RED, "Fox?")
    reopened().answer(RED, "Cat?")
    file.write_bytes(b'\xff\x00\n[1]\n{"key": [], "answer": 3}' + file.read_bytes()[:-5])
    assert reopened().answer(RED, "Fox?") == "answer 1"
    assert reopened().answer(RED, "Cat?") == reopened().answer(RED, "Cat?") == "answer 3"


def test_a_link_does_not_lead_the_write_elsewhere(reopened, file, tmp_path):
    letter = tmp_path / "letter.txt"
    letter.write_text("Dear Pip")
    file.symlink_to(letter)
    assert reopened().answer(RED, "Fox?") == reopened().answer(RED, "Fox?")
    assert letter.read_text() == "Dear Pip"


def test_a_file_that_cannot_be_written_loses_no_answer_of_this_run(reopened, file):
    file.mkdir()
    with pytest.warns(StoryloomWarning, match="will be asked again"):
        assert reopened().answer(RED, "Fox?") == "answer 1"
