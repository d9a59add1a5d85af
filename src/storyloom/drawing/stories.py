"""Draws a story: first its portraits, then their variants, then the scenes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from PIL.Image import Image

from storyloom.backends.backend import Drawn
from storyloom.drawing.runner import Runner
from storyloom.planning.found_words import FoundWords
from storyloom.planning.ids import PictureId, PortraitId, scene_id
from storyloom.planning.plan import Plan
from storyloom.planning.portraits import InputPicture, open_given
from storyloom.planning.shot import Shot


@dataclass(frozen=True)
class Job:
    which: PictureId
    shot: Shot


class PictureStore(Protocol):
    """Where a story's pictures go: into memory, or into a project folder."""

    def lacks(self, which: PictureId) -> bool:
        """Whether that picture is missing or stale."""

    def still_to_draw(self, wanted: Sequence[Job]) -> Sequence[Job]:
        """The shots to render, given the pictures that the store already has."""

    def keep(
        self, jobs: Sequence[Job], drawn: Iterable[Drawn], portraits: Mapping[PortraitId, str]
    ) -> None:
        """`portraits` has the digests of those that the pictures are drawn from."""

    def drawn_portraits(self) -> dict[PortraitId, InputPicture]: ...

    def found_words(self) -> dict[str, FoundWords]:
        """The words that are stored with the drawn portraits, by their digests."""


class MemoryStore:
    def __init__(self) -> None:
        self.images: dict[PictureId, Image] = {}

    def lacks(self, which: PictureId) -> bool:
        return which not in self.images

    def still_to_draw(self, wanted: Sequence[Job]) -> Sequence[Job]:
        return wanted

    def keep(
        self, jobs: Sequence[Job], drawn: Iterable[Drawn], portraits: Mapping[PortraitId, str]
    ) -> None:
        for job, picture in zip(jobs, drawn, strict=True):
            self.images[job.which] = picture.image

    def drawn_portraits(self) -> dict[PortraitId, InputPicture]:
        return {
            which: InputPicture.of(image)
            for which, image in self.images.items()
            if isinstance(which, PortraitId)
        }

    def found_words(self) -> dict[str, FoundWords]:
        """It lasts for one run, and the back end remembers the words for that long."""
        return {}


def draw_story(
    runner: Runner, plan: Plan, store: PictureStore, prefix: str = ""
) -> dict[PortraitId, InputPicture]:
    """Draws what the store lacks, and returns all of the portraits. `prefix` begins each label."""
    given = open_given(plan.portraits.values())
    rounds = _rounds(plan)
    # A picture will also be drawn if one of its portraits is about to change.
    upcoming: dict[PictureId, Shot] = {}
    for which in chain(*rounds):
        if store.lacks(which) or any(source.id in upcoming for source in plan.sources[which]):
            upcoming[which] = plan.shots[which]
    portraits = given
    for pictures in rounds:
        portraits = given | store.drawn_portraits()
        jobs = store.still_to_draw([Job(which, plan.shots[which]) for which in pictures])
        draw_jobs(runner, plan, jobs, portraits, store, list(upcoming.values()), prefix)
    return portraits


def draw_jobs(
    runner: Runner,
    plan: Plan,
    jobs: Sequence[Job],
    portraits: Mapping[PortraitId, InputPicture],
    store: PictureStore,
    later: Sequence[Shot] = (),
    prefix: str = "",
) -> None:
    """Draws pictures from these portraits, none of which is among the jobs."""
    digests = {which: portrait.digest for which, portrait in portraits.items()}
    images = {portrait.digest: portrait.image for portrait in portraits.values()}
    found_words = store.found_words()
    named_shots = []
    for job in jobs:
        shot = plan.tied(job.which, job.shot, digests).with_found_words(found_words)
        named_shots.append((prefix + job.which.progress_label(plan.story), shot))
    store.keep(jobs, runner.render(named_shots, images, later), digests)


def _rounds(plan: Plan) -> list[list[PictureId]]:
    """Each round's pictures are drawn only from those of earlier rounds."""
    rounds: list[list[PictureId]] = [
        [portrait.id for portrait in plan.drawn_portraits if not portrait.main],
        [portrait.id for portrait in plan.drawn_portraits if portrait.main],
        [scene_id(plan.story, index) for index in plan.strategy.drawing_order()],
    ]
    return [pictures for pictures in rounds if pictures]
