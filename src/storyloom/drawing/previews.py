"""Draws pictures that no project keeps: a character at several seeds, or several methods."""

from collections.abc import Iterator, Sequence

from PIL.Image import Image

from storyloom.drawing.runner import LazyRunner
from storyloom.drawing.stories import MemoryStore, draw_story
from storyloom.errors import StoryloomError, listed, warn
from storyloom.methods import Method
from storyloom.story import Story

Panel = tuple[Image, str]

_MOST_COMPARED = 100


def audition(runner: LazyRunner, story: Story, names: list[str], seeds: range) -> Iterator[Panel]:
    """Yields each character at each seed: as a portrait, or else in a scene."""
    if story.settings.chosen_method().anchor:
        if given := [name for name in names if story.characters[name].portrait]:
            warn(f"A seed chooses no look for {listed(given)} while the story gives a `portrait`.")
        if story.settings.draft:
            warn("These are not drafts: a portrait is always finished, so that its look lasts.")
        runner.plan(story)
        shots = {name: runner.portrait_shot(story, name) for name in names}
    else:
        story, indices = _audition_scenes(story, names)
        planned = runner.plan(story)
        shots = {name: planned[index] for name, index in indices.items()}
    named = [(f"{name}, seed {n}", shots[name].with_seed(n)) for name in shots for n in seeds]
    for (label, _), image in zip(named, runner.render(named, {}), strict=True):
        yield _panel(image, label)


def comparison(runner: LazyRunner, story: Story, methods: Sequence[str]) -> list[Panel]:
    """A row of panels for each method. All are planned before any is drawn."""
    if len(story.scenes) > _MOST_COMPARED:
        raise StoryloomError(f"A row holds {_MOST_COMPARED} scenes, not {len(story.scenes)}.")
    if story.settings.set:
        warn("The story's `set` is not used here: each row is its method as named.")
    for name in methods:
        Method.named(name)
    unchanged = story.settings.model_copy(update={"set": {}})
    rows = {name: story.with_settings(unchanged.overridden(method=name)) for name in methods}
    plans, panels = {name: runner.plan(row) for name, row in rows.items()}, []
    for name, row in rows.items():
        draw_story(runner, row, plans[name], store := MemoryStore(), f"{name}: ")
        scenes = enumerate(story.resolved_scenes)
        panels += [_panel(store.images[k], f"{name}: {scene.words}") for k, scene in scenes]
    return panels


def _panel(image: Image, label: str) -> Panel:
    image.thumbnail((320, 320))
    return image, label


def _audition_scenes(story: Story, names: list[str]) -> tuple[Story, dict[str, int]]:
    """Chooses each character's first scene alone, so that the chosen look is a real page.

    For a character who is never alone, the story that is returned has one more scene.
    """
    scenes = [scene.model_dump() for scene in story.scenes]
    indices = {}
    for name in names:
        alone = (
            index
            for index, scene in enumerate(story.scenes)
            if story.resolved_scenes[index].cast == (name,)
            and not scene.characters
            and scene.seed is None
        )
        indices[name] = next(alone, len(scenes))
        if indices[name] == len(scenes):
            scenes.append({"prompt": "standing", "cast": [name]})
    return Story.parse(story.model_dump() | {"scenes": scenes}), indices
