"""Enlarges a project's pictures for print, and keeps the enlargements as takes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count

from PIL import Image

from storyloom.backends.backend import Enlarger, Size
from storyloom.drawing.runner import Advance, Progress
from storyloom.errors import StoryloomError, listed, warn
from storyloom.files.pictures import open_picture
from storyloom.planning.ids import SceneId
from storyloom.project.editor import ProjectEditor
from storyloom.project.problems import ProjectProblem
from storyloom.project.recipe import Enlargement, TakeRecord
from storyloom.project.take import Take, encode, is_intact

DEFAULT_STRENGTH = 0.25
MAX_MEGAPIXELS = 100
_SPARE_PIXELS = 2  # a picture this much narrower than it should be is left as it is


@dataclass(frozen=True)
class _Job:
    scene: SceneId
    original: Take
    size: Size
    target: Size


def enlarge_pictures(
    project: ProjectEditor, enlarger: Enlarger, widths: Mapping[SceneId, int], progress: Progress
) -> tuple[int, int]:
    """Brings each scene to its width. Returns how many were enlarged, and how many had no need."""
    story = project.story
    stale = [scene for scene in widths if project.states[scene].needs_drawing]
    if stale:
        labels = listed((scene.label(story) for scene in stale), 3)
        warn(f"Left out {labels}: out of date. Draw again first.")
    wanted = {scene: width for scene, width in widths.items() if scene not in stale}
    jobs = list(_jobs(project, enlarger, wanted))
    project.save()
    if jobs:
        with progress([job.scene.label(story) for job in jobs]) as advance:
            for number, job in enumerate(jobs):
                tiles = enlarger.count_tiles(job.size, job.target)
                on_tile = partial(_count_tile, advance, number, count(1), tiles)
                image = enlarger(open_picture(job.original.file), job.target, on_tile)
                _keep(project, job, image, enlarger)
    return len(jobs), len(wanted) - len(jobs)


def _count_tile(advance: Advance, number: int, done: Iterator[int], tiles: int) -> None:
    advance(number, next(done), tiles)


def _jobs(
    project: ProjectEditor, enlarger: Enlarger, widths: Mapping[SceneId, int]
) -> Iterator[_Job]:
    """A scene that has a fit enlargement already shows that, and needs no job."""
    for scene, width in widths.items():
        state = project.states[scene]
        assert state.shown
        original = state.before_enlarging(state.shown)
        size = _size(original)
        if size[0] >= width - _SPARE_PIXELS:
            continue
        candidates = (state.shown, *reversed(state.takes))
        earlier = next(
            (take for take in candidates if _serves(take, original, enlarger, width)), None
        )
        if earlier:
            project.show_instead(scene, earlier.number)
            continue
        target = (width, math.ceil(width * size[1] / size[0]))
        if math.prod(target) > MAX_MEGAPIXELS * 10**6:
            sentence = f"{scene.label(project.story)} would have over {MAX_MEGAPIXELS} megapixels."
            raise StoryloomError(sentence, ProjectProblem.TOO_LARGE, scene.where)
        yield _Job(scene, original, size, target)


def _serves(take: Take, original: Take, enlarger: Enlarger, width: int) -> bool:
    made = take.enlargement
    if made is None or made.picture != original.digests.picture:
        return False
    is_alike = (made.by, made.strength) == (enlarger.name, enlarger.strength)
    return is_alike and _size(take)[0] >= width - _SPARE_PIXELS and is_intact(take)


def _keep(project: ProjectEditor, job: _Job, image: Image.Image, enlarger: Enlarger) -> None:
    original = job.original
    enlargement = Enlargement(
        take=original.number,
        picture=original.digests.picture,
        width=original.enlargement.width if original.enlargement else job.size[0],
        by=enlarger.name,
        strength=enlarger.strength,
    )
    with Image.open(original.file) as png:
        parameters = png.info.get("parameters", "")
    record = TakeRecord(recipe=original.recipe, enlargement=enlargement)
    state = project.states[job.scene]
    is_still_shown = state.shown and state.before_enlarging(state.shown).file == original.file
    take = project.add(job.scene, encode(image, record, parameters))
    if is_still_shown:
        project.show_instead(job.scene, take.number)
    project.save()


def _size(take: Take) -> Size:
    with Image.open(take.file) as image:
        return image.size
