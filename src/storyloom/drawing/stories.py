"""Draws a story: first its portraits, then their variants, then the scenes."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Protocol

from PIL.Image import Image

from storyloom.drawing.runner import ModelRunner
from storyloom.files.pictures import pixel_digest
from storyloom.planning.portraits import Portraits, open_given
from storyloom.planning.scenes import drawing_order
from storyloom.planning.shot import PictureId, Shot
from storyloom.story import Story

Jobs = Sequence[tuple[PictureId, Shot]]


class PictureStore(Protocol):
    """Where a story's pictures go: into memory, or into a project folder."""

    def lacks(self, which: PictureId) -> bool:
        """Whether that picture is missing or stale."""

    def still_to_draw(self, wanted: Jobs) -> Jobs:
        """The shots to render, given the pictures that the store already has."""

    def keep(self, jobs: Jobs, images: Iterable[Image]) -> None: ...

    def drawn_portraits(self) -> dict[str, Image]: ...


class MemoryStore:
    def __init__(self) -> None:
        self.images: dict[PictureId, Image] = {}

    def lacks(self, which: PictureId) -> bool:
        return which not in self.images

    def still_to_draw(self, wanted: Jobs) -> Jobs:
        return wanted

    def keep(self, jobs: Jobs, images: Iterable[Image]) -> None:
        self.images |= {which: image for (which, _), image in zip(jobs, images, strict=True)}

    def drawn_portraits(self) -> dict[str, Image]:
        return {name: image for name, image in self.images.items() if isinstance(name, str)}


def draw_story(
    runner: ModelRunner, story: Story, shots: Sequence[Shot], store: PictureStore, prefix: str = ""
) -> dict[str, Image]:
    """Draws what the store lacks, and returns all portraits by id. `prefix` begins each label."""
    portraits = Portraits(story, shots[0].method, runner.spec.defaults)
    given, to_draw = open_given(portraits.by_id.values()), portraits.to_draw.values()
    rounds: list[Jobs] = [
        [(p.id, runner.portrait_shot(portraits, p)) for p in to_draw if not p.main],
        [(p.id, runner.portrait_shot(portraits, p)) for p in to_draw if p.main],
        [(index, shots[index]) for index in drawing_order(story, portraits.method)],
    ]
    # A picture will also be drawn if one of its portraits is about to change.
    upcoming: dict[PictureId, Shot] = {}
    for which, shot in chain(*rounds):
        if store.lacks(which) or any(p.id in upcoming for p in portraits.inputs(which)):
            upcoming[which] = shot
    images = given
    for wanted in filter(None, rounds):
        images = given | store.drawn_portraits()
        wanted, pictures = with_portraits(portraits, wanted, images)
        jobs = store.still_to_draw(wanted)
        named_shots = [(prefix + progress_label(story, which), shot) for which, shot in jobs]
        store.keep(jobs, runner.render(named_shots, pictures, list(upcoming.values())))
    return images


def with_portraits(
    portraits: Portraits, jobs: Jobs, images: Mapping[str, Image]
) -> tuple[Jobs, dict[str, Image]]:
    """Given the portraits' images by id, returns the jobs tied to them and the images by digest."""
    digests = {key: pixel_digest(image) for key, image in images.items()}
    tied = [(which, portraits.with_inputs(which, shot, digests)) for which, shot in jobs]
    return tied, {digests[key]: image for key, image in images.items()}


def progress_label(story: Story, which: PictureId) -> str:
    return (
        story.label(which) if isinstance(which, str) else f"scene {which + 1}/{len(story.scenes)}"
    )
