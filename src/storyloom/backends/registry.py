"""Chooses the back end for a model, by the scheme that its name begins with."""

from collections.abc import Callable

from storyloom.backends.backend import Backend, Options
from storyloom.backends.remote.comfyui import ComfyUiBackend
from storyloom.backends.remote.openai import OpenAiBackend
from storyloom.backends.remote.openrouter import OpenRouterBackend
from storyloom.files.digests import Digests
from storyloom.story import Settings

BACKENDS: dict[str, Callable[[Settings, Digests, Options], Backend]] = {
    "openrouter": OpenRouterBackend,
    "openai": OpenAiBackend,
    "comfyui": ComfyUiBackend,
}
"""By scheme. A model that has none of these schemes is drawn with diffusers."""


def open_backend(settings: Settings, digests: Digests, options: Options) -> Backend:
    if settings.scheme in BACKENDS:
        return BACKENDS[settings.scheme](settings, digests, options)

    from storyloom.backends.diffusers.default_model import check_default_model

    check_default_model(settings, digests, options.device)

    # It imports torch, which the other back ends do without.
    from storyloom.backends.diffusers.backend import DiffusersBackend

    return DiffusersBackend(settings, digests, options)
