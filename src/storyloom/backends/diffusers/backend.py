"""The back end that draws on this computer, with a stock diffusers pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from PIL.Image import Image

from storyloom.backends.backend import Backend, Drawn, Enlarger, OnStep, Options
from storyloom.backends.diffusers.checks import check_supported
from storyloom.backends.diffusers.enlargers import ModelEnlarger
from storyloom.backends.diffusers.loading.adapters import find_adapters
from storyloom.backends.diffusers.loading.source import locate
from storyloom.backends.diffusers.preparing import check_fix, prepared
from storyloom.backends.diffusers.running import RunningModel
from storyloom.backends.diffusers.text.reading import reading_of
from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem, StoryloomError
from storyloom.files.digests import Digests
from storyloom.planning.ids import PictureId
from storyloom.planning.plan import Plan
from storyloom.planning.shot import Shot
from storyloom.story import Settings, Story


class DiffusersBackend(Backend):
    """Reads the model's configs and tokenizers at once, and its weights when it must draw."""

    def __init__(self, settings: Settings, digests: Digests, options: Options) -> None:
        super().__init__(settings, digests, options)
        self.source = locate(settings, digests)
        self.spec = self.source.spec
        self.model = RunningModel(self.source, options)
        detected = {"detected_settings": self.source.detected_settings}
        self.capabilities = self.spec.capabilities.model_copy(update=detected)
        if self.source.preset and not settings.preset:
            sentence = f"Using the {self.source.preset} preset."
            options.note(Problem(sentence, ModelProblem.USING_PRESET))

    @property
    def machine(self) -> dict[str, Any]:
        return self.model.machine

    def prepare(self, plan: Plan) -> Plan:
        """It also notes which adapters to load with the model."""
        check_supported(plan, self.spec)
        self.model.adapters = find_adapters(plan.story, self.spec, self.source.resolver)
        return prepared(plan, self.spec, self.digests)

    def prepare_fix(self, shot: Shot) -> Shot:
        check_fix(shot, self.spec)
        return shot

    def load(self) -> None:
        self.model.load()

    def start(self, shots: Sequence[Shot], later: Sequence[Shot]) -> None:
        self.model.start(shots, later)

    def draw(self, shot: Shot, pictures: Mapping[str, Image], on_step: OnStep) -> Drawn:
        return self.model.draw(shot, pictures, on_step)

    def reading_of(self, plan: Plan, which: PictureId) -> list[str]:
        return list(reading_of(plan, which, self.spec))

    def enlarger(self, story: Story, strength: float) -> Enlarger:
        return ModelEnlarger(lambda: self.model.backbone, self.capabilities, story, strength)


def local_backend(backend: Backend, purpose: str) -> DiffusersBackend:
    """Raises unless it is this back end. `purpose` names what needs the model's own weights."""
    if not isinstance(backend, DiffusersBackend):
        raise StoryloomError(f"{purpose} needs a model whose weights are on this computer.")
    return backend
