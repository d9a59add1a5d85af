"""IP-Adapter (Ye et al., 2023), given the first picture of each character."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from PIL import Image
from pydantic import Field

from storyloom.drawing.runner import Runner
from storyloom.research.baselines.baseline import Baseline, rendered
from storyloom.story import Story
from storyloom.story.addons import Reference


class IpAdapter(Baseline):
    verified: ClassVar[str] = "equal to the stock pipeline's pixels, with small random weights"
    weight: float = Field(0.6, gt=0, le=2)

    def _draw(self, story: Story, runner: Runner) -> list[Image.Image]:
        """A character's first scene is drawn without its picture, unless the story gives one."""
        with TemporaryDirectory() as folder:
            files = {name: Path(folder, f"{k}.png") for k, name in enumerate(story.characters)}
            given = {}
            for name, character in story.characters.items():
                if character.portrait:
                    given[name] = character.portrait
            # The adapter is loaded with the model, and only if the story has a reference by then.
            blank = Path(folder, "blank.png")
            Image.new("RGB", (8, 8)).save(blank)
            runner.plan(self._with_references(story, dict.fromkeys(files, str(blank))))
            runner.backend.load()
            images = []
            for index, scene in enumerate(story.resolved_scenes):
                shot = runner.plan(self._with_references(story, given)).scene_shots[index]
                [image] = rendered(runner, [shot])
                images.append(image)
                for name in scene.cast:
                    if name not in given:
                        image.save(files[name])
                        given[name] = str(files[name])
        return images

    def _with_references(self, story: Story, pictures: dict[str, str]) -> Story:
        characters = dict(story.characters)
        for name, file in pictures.items():
            reference = Reference(picture=file, weight=self.weight)
            characters[name] = characters[name].model_copy(update={"reference": reference})
        settings = story.settings
        if not pictures:
            settings = settings.model_copy(update={"ip_adapter": None})
        return story.model_copy(update={"characters": characters, "settings": settings})
