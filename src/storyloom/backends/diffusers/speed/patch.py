"""Replaces a module's forward method temporarily."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any


def is_patched(module: Any) -> bool:
    """Whether forward is already replaced, by `patch`, by offloading or by torch.compile."""
    compiled = hasattr(module, "_orig_mod") or module._compiled_call_impl is not None
    return compiled or "forward" in vars(module)


def patch(module: Any, forward: Callable[..., Any], undo: ExitStack) -> None:
    if not is_patched(module):
        module.forward = forward
        undo.callback(delattr, module, "forward")
