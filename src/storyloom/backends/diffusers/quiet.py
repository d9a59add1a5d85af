"""Hides log messages and warnings from libraries, which users can do nothing about."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def quiet_hub() -> Iterator[None]:
    """Silences only the hub client, which is quick to import."""
    from huggingface_hub import logging as hub_logging
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    with ExitStack() as restore:
        restore.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="huggingface_hub")
        restore.callback(hub_logging.set_verbosity, hub_logging.get_verbosity())
        hub_logging.set_verbosity(logging.CRITICAL)
        had_bars = not are_progress_bars_disabled()
        restore.callback(enable_progress_bars if had_bars else disable_progress_bars)
        disable_progress_bars()
        yield


@contextmanager
def quiet() -> Iterator[None]:
    """Silences diffusers, transformers and the hub client, and restores their settings on exit."""
    # diffusers imports torchao if it is installed, and that import logs about unused CUDA kernels.
    for name in ("torchao", "torch.utils._pytree"):
        logging.getLogger(name).setLevel(logging.ERROR)

    from diffusers.utils import logging as diffusers_logging
    from transformers.utils import logging as transformers_logging

    libraries: list[Any] = [diffusers_logging, transformers_logging]
    with ExitStack() as restore:
        restore.enter_context(quiet_hub())  # It also restores the filters of warnings.
        warnings.filterwarnings("ignore", module="diffusers|transformers|torch")
        for library in libraries:
            restore.callback(library.set_verbosity, library.get_verbosity())
            library.set_verbosity(library.CRITICAL)
            if library.is_progress_bar_enabled():
                restore.callback(library.enable_progress_bar)
                library.disable_progress_bar()
        yield
