"""Chooses the back end for a model, by the scheme that its name begins with."""

from collections.abc import Callable

from storyloom.backends.backend import Backend, Options
from storyloom.backends.remote.comfyui import ComfyUiBackend
from storyloom.backends.remote.openai import OpenAiBackend
from storyloom.backends.remote.openrouter import OpenRouterBackend
from storyloom.errors import StoryloomError, at_setting, suggest
from storyloom.files.digests import Digests
from storyloom.services.problems import ServiceProblem
from storyloom.story import Settings

BACKENDS: dict[str, Callable[[Settings, Digests, Options], Backend]] = {
    "openrouter": OpenRouterBackend,
    "openai": OpenAiBackend,
    "comfyui": ComfyUiBackend,
}
"""By scheme. A model that has none of these schemes is drawn with diffusers."""


def open_backend(settings: Settings, digests: Digests, options: Options) -> Backend:
    if is_remote(settings, options):
        return BACKENDS[settings.scheme](settings, digests, options)

    from storyloom.backends.diffusers.default_model import check_default_model

    check_default_model(settings, digests, options.device)

    # It imports torch, which the other back ends do without.
    from storyloom.backends.diffusers.backend import DiffusersBackend

    return DiffusersBackend(settings, digests, options)


def is_remote(settings: Settings, options: Options) -> bool:
    """It raises for a scheme that is unknown, and for options that a local model cannot use."""
    if settings.scheme in BACKENDS:
        return True
    if settings.scheme:
        advice = suggest(settings.scheme, BACKENDS)
        sentence = f"No kind of model is called {settings.scheme!r}. {advice}"
        raise StoryloomError(sentence, where=at_setting("model"))
    if options.server is not None:
        raise StoryloomError(
            "A server is only for a model that begins with openrouter:, openai: or comfyui:.",
            ServiceProblem.NOT_FOR_MODEL,
            option="server",
        )
    if (options.jobs or 1) > 1:
        raise StoryloomError(
            "A model on this computer draws one picture at a time.",
            ServiceProblem.NOT_FOR_MODEL,
            option="jobs",
        )
    return False
