"""Compiles the repeated blocks of a denoiser, as diffusers does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from storyloom.backends.problems import ModelProblem
from storyloom.errors import StoryloomError, at_setting, first_line

# Each block width and input size is compiled separately, and torch's default limit is 8.
_MAX_SHAPES = 256


@contextmanager
def compiled(denoiser: Any) -> Iterator[None]:
    """torch keeps the compiled code, so only the first picture of each size waits for it."""
    eager = [part for part in denoiser.modules() if part._compiled_call_impl is None]
    try:
        with torch._dynamo.config.patch(cache_size_limit=_MAX_SHAPES):
            if denoiser._repeated_blocks:
                denoiser.compile_repeated_blocks(dynamic=False)
            else:  # SD3 does not declare them
                for block in denoiser.transformer_blocks:
                    block.compile(dynamic=False)
            yield
    except torch._dynamo.exc.TorchDynamoException as error:
        raise StoryloomError(
            f"Compiling failed. torch said: {first_line(error)}. "
            "It needs a C++ compiler, and Triton on a GPU.",
            ModelProblem.COMPILE_FAILED,
            at_setting("compile"),
        ) from error
    finally:
        for part in eager:
            part._compiled_call_impl = None
