"""An image server that draws with `builtin-stage`, so that a whole book can be looked at.

Run `python -m tests.stage_server`, and give the address that it prints to `--server`, with
`--model openrouter:test/painter`. The stage model follows no instructions. So the server finds the
cast and the scene in the prompt, and gives each reference picture to `anchor` as that portrait.
"""

import io
import re
import tempfile
from pathlib import Path
from threading import Event

from PIL import Image

from storyloom import Story, StoryPipeline
from storyloom.errors import warnings_to
from tests.image_server import ImageServer


def stage_painter():
    pipe = StoryPipeline.from_pretrained("builtin-stage", dtype="float32")
    pipe.pipeline.set_progress_bar_config(disable=True)

    def paint(request, size):
        with tempfile.TemporaryDirectory() as folder, warnings_to(lambda _: None):
            story = _story(request, Path(folder))
            [image] = pipe(story, seed=request.fields.get("seed", 0)).images
        return image.resize(size, Image.Resampling.BICUBIC)

    return paint


def _story(request, folder):
    portrait = re.search("full-length picture of (.*?), alone", request.prompt)
    if portrait:
        cast = {"characters": {"pip": portrait[1]}, "scenes": ["standing in the snow"]}
        return Story.parse(cast | {"settings": {"method": "plain"}})
    characters = {}
    for number, name, look in re.findall(r"Image (\d+) shows (\w+): (.*?)\.", request.prompt):
        file = folder / f"{number}.png"
        Image.open(io.BytesIO(request.references[int(number) - 1])).resize((64, 64)).save(file)
        characters[name] = {"description": look, "portrait": str(file)}
    scene = {"prompt": re.search(r"The scene: (.*?)\.", request.prompt)[1], "cast": [*characters]}
    cast = {"characters": characters or {"pip": "a fox"}, "scenes": [scene]}
    return Story.parse(cast | {"settings": {"method": "anchor"}})


if __name__ == "__main__":
    with ImageServer(paint=stage_painter()) as server:
        print(server.url, flush=True)
        Event().wait()
