"""Hides log messages and warnings from libraries, which users can do nothing about."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def quiet() -> Iterator[None]:
    """Silences diffusers, transformers and the hub client, and restores their settings on exit."""
    # diffusers imports torchao if it is installed, and that import logs about unused CUDA kernels.
    for name in ("torchao", "torch.utils._pytree"):
        logging.getLogger(name).setLevel(logging.ERROR)

    from diffusers.utils import logging as diffusers_logging
    from huggingface_hub import logging as hub_logging
    from transformers.utils import logging as transformers_logging

    libraries: list[Any] = [diffusers_logging, transformers_logging, hub_logging]
    with ExitStack() as restore:
        restore.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="diffusers|transformers|huggingface_hub|torch")
        for library in libraries:
            restore.callback(library.set_verbosity, library.get_verbosity())
            library.set_verbosity(library.CRITICAL)
        for library in (diffusers_logging, transformers_logging):
            if library.is_progress_bar_enabled():
                restore.callback(library.enable_progress_bar)
                library.disable_progress_bar()
        yield
