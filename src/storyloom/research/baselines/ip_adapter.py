"""IP-Adapter (Ye et al., 2023), given the first picture of each character."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from PIL import Image
from pydantic import Field

from storyloom.drawing.runner import LazyRunner
from storyloom.research.baselines.baseline import Baseline, rendered
from storyloom.story import Story
from storyloom.story.addons import Reference


class IpAdapter(Baseline):
    verified: ClassVar[str] = "equal to the stock pipeline's pixels, with small random weights"
    weight: float = Field(0.6, gt=0, le=2)

    def _draw(self, story: Story, runner: LazyRunner) -> list[Image.Image]:
        """A character's first scene is drawn without its picture, unless the story gives one."""
        with TemporaryDirectory() as folder:
            files = {name: Path(folder, f"{k}.png") for k, name in enumerate(story.characters)}
            given = {name: own.portrait for name, own in story.characters.items() if own.portrait}
            # The adapter is loaded with the model, and only if the story has a reference by then.
            Image.new("RGB", (8, 8)).save(blank := Path(folder, "blank.png"))
            runner.plan(self._with_references(story, dict.fromkeys(files, str(blank))))
            _ = runner.renderer
            images = []
            for index, scene in enumerate(story.resolved_scenes):
                images += rendered(
                    runner, [runner.plan(self._with_references(story, given))[index]]
                )
                for name in (own for own in scene.cast if own not in given):
                    images[-1].save(files[name])
                    given[name] = str(files[name])
        return images

    def _with_references(self, story: Story, pictures: dict[str, str]) -> Story:
        characters = dict(story.characters)
        for name, file in pictures.items():
            reference = Reference(picture=file, weight=self.weight)
            characters[name] = characters[name].model_copy(update={"reference": reference})
        settings = (
            story.settings if pictures else story.settings.model_copy(update={"ip_adapter": None})
        )
        return story.model_copy(update={"characters": characters, "settings": settings})
