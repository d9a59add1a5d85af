"""What every strategy must do, and what they all do alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.portraits import Portrait
from storyloom.planning.sampling import scene_sampling, story_sampling
from storyloom.planning.shot import Sampling, Shot, hashed_seed
from storyloom.story import Story
from storyloom.story.regions import Box, columns


class Strategy(ABC):
    """A strategy as it applies to one story on one model."""

    portrait_kinds: ClassVar[tuple[str, ...]] = ()
    """The kinds of portrait that its scenes are drawn from."""

    def __init__(self, story: Story, method: Method, model: Capabilities) -> None:
        self.story = story
        self.method = method
        self.model = model
        self.sampling = story_sampling(story, model)

    @abstractmethod
    def check(self) -> None:
        """Refuses what it cannot draw, and warns of what the story gives that it does not use."""

    @abstractmethod
    def regions_read(self, index: int) -> object:
        """What the model is told of where the scene's cast stand."""

    @abstractmethod
    def _scene_shot(self, index: int, sampling: Sampling) -> Shot: ...

    @abstractmethod
    def _portrait_shot(self, portrait: Portrait) -> Shot: ...

    def portraits_in(self, index: int) -> list[Portrait]:
        """All that a scene could be drawn from, most important first."""
        return []

    def scene_sources(self, index: int) -> list[Portrait]:
        """What a scene is drawn from: as many of those as the model takes."""
        return self.portraits_in(index)

    def portrait_sources(self, portrait: Portrait) -> list[Portrait]:
        return []

    def images_of(self, sources: Sequence[Portrait]) -> list[list[Portrait]]:
        """The images that the model is shown, each as the sources that are on it."""
        return [[source] for source in sources]

    def tied(self, shot: Shot, digests: Sequence[str]) -> Shot:
        """The shot with the digests of those images, in their order."""
        return shot

    def leads_of(self, index: int) -> Sequence[int]:
        """The earlier scenes that a scene attends to."""
        return ()

    def drawing_order(self) -> list[int]:
        return list(range(len(self.story.scenes)))

    def main_portrait(self, name: str) -> Portrait:
        """The portrait of a character, place or thing, whether or not a scene needs it."""
        story = self.story
        if name in story.characters:
            character = story.characters[name]
            file = character.portrait
            return Portrait(name, "character", character.description, file, character.seed)
        if name in story.places:
            place = story.places[name]
            return Portrait(name, "place", place.description, place.picture, place.seed)
        thing = story.things[name]
        return Portrait(name, "thing", thing.description, thing.picture, thing.seed)

    def scene_shots(self) -> list[Shot]:
        shots = []
        for index, scene in enumerate(self.story.scenes):
            sampling = scene_sampling(self.story, index, self.sampling, self.model)
            shot = self._scene_shot(index, sampling)
            if scene.seed is None:
                shot = shot.with_seed(shot.sampling.seed)
            shots.append(shot)
        return shots

    def portrait_shot(self, portrait: Portrait) -> Shot:
        seed = portrait.seed
        if seed is None:
            seed = self.sampling.seed + self.earlier_twins(portrait)
        # A picture does not start from the noise that its own source came from.
        if portrait.main:
            seed = hashed_seed(seed, portrait.description)
        elif portrait.origin and portrait.origin.kind == "earlier":
            seed = hashed_seed(seed, portrait.origin.name)
        # A portrait is never a draft, or finishing the story would change the character.
        return self._portrait_shot(portrait).with_seed(seed).at_full_steps

    def regions_of(self, index: int) -> list[Box]:
        """A box for each of the scene's cast: the story's, or else columns."""
        resolved = self.story.resolved_scenes[index]
        return list(resolved.regions) or columns(len(resolved.cast))

    def earlier_twins(self, portrait: Portrait) -> int:
        """How many of the names before it have its description, and so would have its look."""
        names = [*self.story.characters, *self.story.places, *self.story.things]
        earlier = map(self.main_portrait, names[: names.index(portrait.name)])
        return sum(other.description == portrait.description for other in earlier)
