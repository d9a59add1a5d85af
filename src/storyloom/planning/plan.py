"""Plans a story: one shot for each portrait that must be drawn, and one for each scene."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from storyloom.methods import Method
from storyloom.planning.capabilities import Capabilities
from storyloom.planning.ids import PictureId, PortraitId, scene_ids
from storyloom.planning.portraits import Portrait
from storyloom.planning.sheets import sheet_digest
from storyloom.planning.shot import Shot
from storyloom.planning.strategies import strategy_for
from storyloom.planning.strategies.strategy import Strategy
from storyloom.story import Story


@dataclass(frozen=True)
class Plan:
    strategy: Strategy
    portraits: dict[PortraitId, Portrait]
    """All that are needed, drawn or given. Each variant comes after its main portrait."""
    sources: dict[PictureId, list[Portrait]]
    """For each picture that is drawn, the portraits that it is drawn from."""
    shots: dict[PictureId, Shot]
    """The portraits' shots, then the scenes'. None is tied to its portraits yet."""

    @property
    def story(self) -> Story:
        return self.strategy.story

    @property
    def method(self) -> Method:
        return self.strategy.method

    @property
    def scene_shots(self) -> list[Shot]:
        return [self.shots[scene] for scene in scene_ids(self.story)]

    @property
    def drawn_portraits(self) -> list[Portrait]:
        return [portrait for portrait in self.portraits.values() if not portrait.file]

    def with_drawn(self, portraits: Iterable[Portrait]) -> "Plan":
        """A plan that also draws these main portraits, even if the story gives or omits them."""
        drawn = {portrait.id: replace(portrait, file=None) for portrait in portraits}
        sources = dict(self.sources)
        shots = dict(self.shots)
        for which, portrait in drawn.items():
            sources[which] = self.strategy.portrait_sources(portrait)
            shots[which] = self.strategy.portrait_shot(portrait)
        return Plan(self.strategy, self.portraits | drawn, sources, shots)

    def tied(
        self, shot: Shot, sources: Sequence[Portrait], digests: Mapping[PortraitId, str]
    ) -> Shot:
        """The shot, with the digests of the images that hold those sources."""
        images = self.strategy.images_of(sources)
        on_each = [[digests[source.id] for source in image] for image in images]
        return self.strategy.tied(shot, list(map(sheet_digest, on_each)))

    def only_portraits(self) -> "Plan":
        shots: dict[PictureId, Shot] = {
            portrait.id: self.shots[portrait.id] for portrait in self.drawn_portraits
        }
        return replace(self, shots=shots)


def plan_story(story: Story, model: Capabilities, method: Method | None = None) -> Plan:
    """It checks nothing, and reads no file. `method` defaults to the story's on that model."""
    method = method or story.settings.chosen_method(model.default_method)
    strategy = strategy_for(story, method, model)
    scenes = scene_ids(story)
    sources: dict[PictureId, list[Portrait]] = {
        scene: strategy.scene_sources(scene.index) for scene in scenes
    }
    used = [portrait for of_scene in sources.values() for portrait in of_scene]
    if story.settings.vision:  # it looks at each character's portrait, whatever the method
        cast = dict.fromkeys(name for scene in story.resolved_scenes for name in scene.cast)
        used += map(strategy.main_portrait, cast)
    portraits = _needed(strategy, used)
    shots: dict[PictureId, Shot] = {}
    for portrait in portraits.values():
        if not portrait.file:
            sources[portrait.id] = strategy.portrait_sources(portrait)
            shots[portrait.id] = strategy.portrait_shot(portrait)
    shots.update(zip(scenes, strategy.scene_shots(), strict=True))
    return Plan(strategy, portraits, sources, shots)


def _needed(strategy: Strategy, in_scenes: list[Portrait]) -> dict[PortraitId, Portrait]:
    """Adds what these portraits are drawn from, and puts the main ones first, in story order."""
    needed = {portrait.id: portrait for portrait in in_scenes}
    unvisited = list(needed.values())
    while unvisited:
        portrait = unvisited.pop(0)
        sources = [] if portrait.file else strategy.portrait_sources(portrait)
        unvisited += [source for source in sources if source.id not in needed]
        needed |= {source.id: source for source in sources}
    story = strategy.story
    main_ids = map(PortraitId, (*story.characters, *story.places, *story.things))
    return {key: needed[key] for key in main_ids if key in needed} | needed
