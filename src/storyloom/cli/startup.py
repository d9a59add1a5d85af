"""Shortens the imports before a first picture, in a process that runs one command and ends."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from storyloom.builtin import MODEL_FOLDERS

if TYPE_CHECKING:
    from storyloom.story import Settings

_RUNS_ONE_COMMAND = ContextVar("runs_one_command", default=False)


def set_up_for_one_command() -> None:
    """Declares that the process ends with its command, so no later code needs what is left out."""
    _RUNS_ONE_COMMAND.set(True)
    # torch's imports make millions of lasting objects, which Python would search again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def unused_packages(settings: "Settings") -> list[str]:
    """The packages that diffusers imports if they are installed, and these settings never use."""
    from storyloom.methods.plugin import installed_plugins
    from storyloom.story.settings import DEFAULT_MODEL, KLEIN

    # Another model can need any of them, for its scheduler or its quantised weights.
    is_known = settings.model_name in (*MODEL_FOLDERS, DEFAULT_MODEL, KLEIN)
    if not is_known or settings.revision or installed_plugins():
        return []
    sampler = settings.sampler or ""
    used = {
        "peft": settings.lora or settings.ip_adapter,  # Some IP-Adapters hold a LoRA.
        "scipy": sampler.startswith("LMS"),
        "torchao": settings.memory == "int8",
        "torchsde": sampler.startswith("DPM++ SDE"),
    }
    return [package for package, is_used in used.items() if not is_used]


@contextmanager
def importing_for(settings: "Settings") -> Iterator[None]:
    """Hides the unused packages and pauses garbage collection, while diffusers is imported.

    diffusers looks for each package only once. Afterwards, storyloom's own code can import them.
    """
    if not _RUNS_ONE_COMMAND.get() or sys.modules.keys() & {"diffusers", "transformers"}:
        yield
        return
    hidden = [package for package in unused_packages(settings) if package not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None blocks an import
    gc.disable()
    try:
        yield
    finally:
        for package in hidden:
            del sys.modules[package]
        gc.freeze()
        gc.enable()
