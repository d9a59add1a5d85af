"""Stops a first run that would fetch the default model, only to draw it for hours on a CPU."""

from huggingface_hub import try_to_load_from_cache

from storyloom.backends.problems import ModelProblem
from storyloom.errors import Problem, StoryloomError, at_setting, warn_of, warnings_to
from storyloom.files.digests import Digests
from storyloom.story import Settings
from storyloom.story.settings import DEFAULT_MODEL

_UNET_FILES = (
    "unet/diffusion_pytorch_model.safetensors",
    "unet/diffusion_pytorch_model.fp16.safetensors",
)


def check_default_model(settings: Settings, digests: Digests, device: object) -> None:
    """Raises if there is no GPU, and the user has chosen neither a model nor a `device`.

    It uses no network. `digests` holds the models that the project has drawn with.
    """
    if settings.model or device is not None or _is_recorded(digests) or _is_downloaded():
        return

    from storyloom.backends.diffusers.hardware import choose_device  # it imports torch

    reasons: list[Problem] = []
    with warnings_to(reasons.append):  # with a GPU, the back end gives these warnings itself
        if choose_device(None).type != "cpu":
            return
    for reason in reasons:
        warn_of(reason)
    raise StoryloomError(
        "This computer has no GPU that storyloom can use, and no model is named. The default, "
        "SDXL, would be a download of 14 GB for the CPU, and can take an hour for a picture. "
        "Nothing was downloaded. Name a model.",
        ModelProblem.NO_GPU_AND_NO_MODEL,
        at_setting("model"),
        model=DEFAULT_MODEL,
    )


def _is_recorded(digests: Digests) -> bool:
    """A model that is pinned to a revision is known as `MODEL@REVISION`."""
    return any(location.partition("@")[0] == DEFAULT_MODEL for location in digests.known)


def _is_downloaded() -> bool:
    return any(isinstance(try_to_load_from_cache(DEFAULT_MODEL, file), str) for file in _UNET_FILES)
