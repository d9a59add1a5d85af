"""Picks one of several takes of each scene, so that the scenes' subjects are most alike."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from storyloom.errors import StoryloomError, Where, warn
from storyloom.files.pictures import open_picture
from storyloom.planning.groups import comparable_groups
from storyloom.planning.ids import scene_id
from storyloom.project.editor import ProjectEditor
from storyloom.project.state import PictureState
from storyloom.project.take import Take
from storyloom.research.evaluate.choices import MODELS
from storyloom.research.evaluate.loading import load_model
from storyloom.research.evaluate.metrics import subject_and_background
from storyloom.research.problems import ResearchProblem

_COPY_COSINE = 0.97
_SWEEPS = 10
_STARTING_SCENES = 4
_BATCH = 4


class BestOfPicker:
    def __init__(self, device: torch.device) -> None:
        try:
            self._dino = load_model("dino", MODELS["dino"], device)
        except StoryloomError as error:
            raise error.at(Where(label="Picking the best take")) from error

    def pick(self, project: ProjectEditor) -> None:
        """Picks a take for every scene. A settled scene keeps its take, and the others match it."""
        groups = comparable_groups(project.story)
        if not groups:
            warn(
                "No best take can be picked: no two scenes have the same cast to compare.",
                ResearchProblem.NOTHING_TO_COMPARE,
            )
        for group in groups:
            scenes = [scene_id(project.story, index) for index in group]
            takes = [_candidates(project.states[scene]) for scene in scenes]
            subjects, wholes = zip(*map(self._embed, takes), strict=True)
            choices = most_alike(subjects, wholes)
            for scene, candidates, best in zip(scenes, takes, choices, strict=True):
                project.pick(scene, candidates[best].number)
        project.save()

    def _embed(self, takes: Sequence[Take]) -> tuple[Tensor, Tensor]:
        subjects = []
        wholes = []
        for start in range(0, len(takes), _BATCH):
            images = [open_picture(take.file) for take in takes[start : start + _BATCH]]
            cut_outs = []
            for image, mask in zip(images, self._dino.masks(images), strict=True):
                subject, _ = subject_and_background(image, mask, seed=0)
                cut_outs.append(subject)
            subjects.append(self._dino.embed(cut_outs))
            wholes.append(self._dino.embed(images))
        return normalize(torch.cat(subjects)), normalize(torch.cat(wholes))


def _candidates(state: PictureState) -> Sequence[Take]:
    if state.is_settled and state.shown:
        return [state.shown]
    return state.fresh_takes


def most_alike(subjects: Sequence[Tensor], wholes: Sequence[Tensor]) -> list[int]:
    """Chooses a take per scene from unit embeddings of the takes' subjects and whole pictures.

    Near copies score no higher than an average pair of takes, so that copying is not rewarded.
    """
    count = len(subjects)
    means = torch.stack([takes.mean(0) for takes in subjects])
    average = float(means.sum(0).square().sum() - means.square().sum()) / (count * (count - 1))

    def agreement(scene: int, subject: Tensor, whole: Tensor) -> Tensor:
        alike = subjects[scene] @ subject.T
        copies = wholes[scene] @ whole.T > _COPY_COSINE
        return alike.where(~copies, alike.clamp(max=average))

    def hill_climb(scene: int, take: int) -> tuple[float, list[int]]:
        first = (subjects[scene][take : take + 1], wholes[scene][take : take + 1])
        chosen = [int(agreement(k, *first).argmax()) for k in range(count)]
        chosen[scene] = take
        subject = torch.stack([subjects[k][chosen[k]] for k in range(count)])
        whole = torch.stack([wholes[k][chosen[k]] for k in range(count)])
        for _ in range(_SWEEPS):
            before = list(chosen)
            total = 0.0
            for k in range(count):
                other_scenes = torch.arange(count) != k
                scores = agreement(k, subject, whole)[:, other_scenes].sum(1)
                total += float(scores.max())
                chosen[k] = int(scores.argmax())
                subject[k] = subjects[k][chosen[k]]
                whole[k] = wholes[k][chosen[k]]
            if chosen == before:
                break
        return total, chosen

    climbs = []
    for scene in range(min(count, _STARTING_SCENES)):
        for take in range(len(subjects[scene])):
            climbs.append(hill_climb(scene, take))
    _, best = max(climbs)
    return best
