"""What the tests of the OpenRouter and OpenAI back ends share."""

import io

import pytest
from PIL import Image

from storyloom.backends.backend import Options
from storyloom.drawing.runner import Runner
from storyloom.errors import StoryloomError
from storyloom.story import Story
from tests.image_server import png

RED = png(Image.new("RGB", (64, 96), "red"))
BLUE = png(Image.new("RGB", (96, 64), "blue"))


def planned(address, model, **settings):
    """Returns the back end, and its plan for a small story."""
    story = {"characters": {"pip": "a red fox"}, "scenes": ["Pip in the snow"]}
    parsed = Story.parse({**story, "settings": {"model": model, **settings}})
    runner = Runner.open(parsed.settings, Options(server=address))
    return runner.backend, runner.plan(parsed)


def problem_of(function, *arguments, **keywords):
    with pytest.raises(StoryloomError) as caught:
        function(*arguments, **keywords)
    return caught.value.problem


def opened(file):
    return Image.open(io.BytesIO(file))
