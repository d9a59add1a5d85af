"""Draws a story: first its portraits, then the scenes that use them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from PIL.Image import Image

from storyloom.drawing.runner import ModelRunner
from storyloom.planning.portraits import given_portraits, portrait_names, with_portrait_pictures
from storyloom.planning.scenes import drawing_order
from storyloom.planning.shot import PictureId, Shot
from storyloom.story import Story

Jobs = Sequence[tuple[PictureId, Shot]]


class PictureStore(Protocol):
    """Where a story's pictures go: into memory, or into a project folder."""

    def still_to_draw(self, wanted: Jobs) -> Jobs:
        """The shots to render, given the pictures that the store already has."""

    def keep(self, jobs: Jobs, images: Iterable[Image]) -> None: ...

    def drawn_portraits(self) -> dict[str, Image]: ...


class MemoryStore:
    def __init__(self) -> None:
        self.images: dict[PictureId, Image] = {}

    def still_to_draw(self, wanted: Jobs) -> Jobs:
        return wanted

    def keep(self, jobs: Jobs, images: Iterable[Image]) -> None:
        self.images |= {which: image for (which, _), image in zip(jobs, images, strict=True)}

    def drawn_portraits(self) -> dict[str, Image]:
        return {name: image for name, image in self.images.items() if isinstance(name, str)}


def draw_story(
    runner: ModelRunner, story: Story, shots: Sequence[Shot], store: PictureStore, prefix: str = ""
) -> dict[str, Image]:
    """Draws what the store lacks, and returns all portraits by name. `prefix` begins each label."""
    method = shots[0].method
    given = given_portraits(story, method)
    names = [name for name in portrait_names(story, method) if name not in given]
    jobs = store.still_to_draw([(name, runner.portrait_shot(story, name)) for name in names])
    render_into(store, runner, story, jobs, {}, prefix)

    portraits = given | store.drawn_portraits()
    shots, by_digest = with_portrait_pictures(story, shots, portraits)
    jobs = store.still_to_draw([(index, shots[index]) for index in drawing_order(story, method)])
    render_into(store, runner, story, jobs, by_digest, prefix)
    return portraits


def render_into(
    store: PictureStore,
    runner: ModelRunner,
    story: Story,
    jobs: Jobs,
    portraits: Mapping[str, Image],
    prefix: str = "",
) -> None:
    def label(which: PictureId) -> str:
        is_scene = isinstance(which, int)
        return f"scene {int(which) + 1}/{len(story.scenes)}" if is_scene else story.label(which)

    named_shots = [(prefix + label(which), shot) for which, shot in jobs]
    store.keep(jobs, runner.render(named_shots, portraits))
