"""The ids of a story's pictures: its scenes, its cover and its portraits."""

from dataclasses import dataclass

from storyloom.errors import Where, excerpt
from storyloom.story import Story


@dataclass(frozen=True)
class SceneId:
    index: int
    """Its place in `Story.scenes`."""

    def label(self, story: Story) -> str:
        return story.label(self.index)

    def progress_label(self, story: Story) -> str:
        count = sum(scene.layout != "cover" for scene in story.scenes)
        return f"scene {self.index + 1}/{count}"

    @property
    def where(self) -> Where:
        return Where(scene=self.index)


@dataclass(frozen=True)
class CoverId(SceneId):
    """The cover is drawn and kept as the last scene, but is not counted among the scenes."""

    def progress_label(self, story: Story) -> str:
        return self.label(story)


@dataclass(frozen=True)
class PortraitId:
    name: str
    outfit: str = ""
    """For another outfit or state, its name, or else its description as the scenes have it."""

    def __str__(self) -> str:
        return f"{self.name}: {self.outfit}" if self.outfit else self.name

    def label(self, story: Story) -> str:
        return f"the portrait of {excerpt(str(self))}"

    def progress_label(self, story: Story) -> str:
        return self.label(story)

    @property
    def where(self) -> Where:
        return Where()


PictureId = SceneId | PortraitId


def scene_id(story: Story, index: int) -> SceneId:
    return CoverId(index) if story.scenes[index].layout == "cover" else SceneId(index)


def scene_ids(story: Story) -> list[SceneId]:
    return [scene_id(story, index) for index in range(len(story.scenes))]
