"""Draws pictures that no project keeps: a character at several seeds, or several methods."""

from collections.abc import Iterator, Sequence

from PIL.Image import Image

from storyloom.backends.diffusers.spec import Feature
from storyloom.drawing.runner import LazyRunner
from storyloom.drawing.stories import MemoryStore, draw_story
from storyloom.errors import StoryloomError, listed, warn
from storyloom.files.pictures import pixel_digest
from storyloom.methods import Method
from storyloom.methods.method import name_on_model
from storyloom.planning.portraits import Portraits, open_given
from storyloom.story import Story

Panel = tuple[Image, str]

_MOST_COMPARED = 100


def audition(runner: LazyRunner, story: Story, names: list[str], seeds: range) -> Iterator[Panel]:
    """Yields each character at each seed: as a portrait, or else in a scene."""
    method, images = story.settings.chosen_method(runner.spec.defaults.method), dict[str, Image]()
    if not method.reference and (others := [n for n in names if n not in story.characters]):
        raise StoryloomError(f"Only --method reference draws a portrait of {listed(others)}.")
    if method.anchor or method.reference:
        portraits = Portraits(story, method, runner.spec.defaults)
        chosen = [portraits.named(name) for name in names]
        if given := [portrait.name for portrait in chosen if portrait.file]:
            warn(f"A seed chooses no look for {listed(given)} while the story gives a `portrait`.")
        if story.settings.draft:
            warn("These are not drafts: a portrait is always finished, so that its look lasts.")
        runner.plan(story)
        style = open_given(portraits.inputs(chosen[0]))
        digests = {key: pixel_digest(image) for key, image in style.items()}
        images = {digests[key]: image for key, image in style.items()}
        shots = {
            p.name: portraits.with_inputs(p, runner.portrait_shot(portraits, p), digests)
            for p in chosen
        }
    else:
        able = "reference" if runner.spec.defaults.max_references else "anchor"
        has_portraits = able == "reference" or Feature.SHARED_ATTENTION in runner.spec.features
        warn(
            "With this method, a kept look is only a seed: other scenes may not show that look."
            + f" --method {able} keeps it in every scene." * has_portraits
        )
        story, indices = _audition_scenes(story, names)
        planned = runner.plan(story)
        shots = {name: planned[index] for name, index in indices.items()}
    named = [(f"{name}, seed {n}", shots[name].with_seed(n)) for name in shots for n in seeds]
    for (label, _), image in zip(named, runner.render(named, images), strict=True):
        yield _panel(image, label)


def comparison(runner: LazyRunner, story: Story, methods: Sequence[str]) -> list[Panel]:
    """A row of panels for each method. All are planned before any is drawn."""
    if len(story.scenes) > _MOST_COMPARED:
        raise StoryloomError(f"A row holds {_MOST_COMPARED} scenes, not {len(story.scenes)}.")
    if story.settings.set:
        warn("The story's `set` is not used here: each row is its method as named.")
    for name in methods:
        Method.named(name_on_model(name, runner.spec.defaults.method))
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
