"""Picks one of several takes of each scene, so that the scenes' subjects are most alike."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from storyloom.backends.diffusers.loading.hub import reason
from storyloom.backends.diffusers.quiet import quiet
from storyloom.errors import StoryloomError, warn
from storyloom.files.pictures import open_picture
from storyloom.planning.scenes import comparable_groups
from storyloom.project.project import Project
from storyloom.project.take import Take
from storyloom.research.evaluate.choices import MODELS
from storyloom.research.evaluate.metrics import subject_and_background

_COPY_COSINE = 0.97
_SWEEPS = 10


class BestOfPicker:
    def __init__(self, device: torch.device) -> None:
        try:
            with quiet():
                from storyloom.research.evaluate.encoders import Dino

                self._dino = Dino(MODELS["dino"], device)
        except Exception as error:  # A download or a damaged file can raise anything.
            raise StoryloomError(f"--best-of needs {MODELS['dino']}: {reason(error)}.") from error

    def pick(self, project: Project) -> None:
        """Picks a take for every scene. A settled scene keeps its take, and the others match it."""
        if not (groups := comparable_groups(project.story)):
            warn("--best-of has no effect: no two scenes have the same cast to compare.")
        for group in groups:
            takes = [
                [state.shown] if state.is_settled and state.shown else project.fresh_takes(index)
                for index, state in ((index, project.scenes[index]) for index in group)
            ]
            subjects, wholes = zip(*map(self._embed, takes), strict=True)
            choices = most_alike(subjects, wholes)
            for index, candidates, best in zip(group, takes, choices, strict=True):
                project.pick(index, candidates[best].number)
        project.save()

    def _embed(self, takes: Sequence[Take]) -> tuple[Tensor, Tensor]:
        subjects, wholes = [], []
        for start in range(0, len(takes), 4):
            images = [open_picture(take.file) for take in takes[start : start + 4]]
            pairs = zip(images, self._dino.masks(images), strict=True)
            subjects.append(self._dino.embed([subject_and_background(*p, 0)[0] for p in pairs]))
            wholes.append(self._dino.embed(images))
        return normalize(torch.cat(subjects)), normalize(torch.cat(wholes))


def most_alike(subjects: Sequence[Tensor], wholes: Sequence[Tensor]) -> list[int]:
    """Chooses a take per scene from unit embeddings of the takes' subjects and whole pictures.

    Near copies score no higher than an average pair of takes, so that copying is not rewarded.
    """
    means, count = torch.stack([takes.mean(0) for takes in subjects]), len(subjects)
    average = float(means.sum(0).square().sum() - means.square().sum()) / (count * (count - 1))

    def agreement(scene: int, subject: Tensor, whole: Tensor) -> Tensor:
        alike, copies = subjects[scene] @ subject.T, wholes[scene] @ whole.T > _COPY_COSINE
        return alike.where(~copies, alike.clamp(max=average))

    def hill_climb(scene: int, take: int) -> tuple[float, list[int]]:
        first = (subjects[scene][take : take + 1], wholes[scene][take : take + 1])
        chosen = [take if k == scene else int(agreement(k, *first).argmax()) for k in range(count)]
        subject = torch.stack([subjects[k][chosen[k]] for k in range(count)])
        whole = torch.stack([wholes[k][chosen[k]] for k in range(count)])
        for _ in range(_SWEEPS):
            before, total = list(chosen), 0.0
            for k in range(count):
                scores = agreement(k, subject, whole)[:, torch.arange(count) != k].sum(1)
                chosen[k], total = int(scores.argmax()), total + float(scores.max())
                subject[k], whole[k] = subjects[k][chosen[k]], wholes[k][chosen[k]]
            if chosen == before:
                break
        return total, chosen

    starts = ((k, take) for k in range(min(count, 4)) for take in range(len(subjects[k])))
    return max(hill_climb(*start) for start in starts)[1]
