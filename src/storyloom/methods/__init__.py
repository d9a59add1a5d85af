"""The papers: a pure tensor function in each module, and `Method`, which says which of them run.

This module itself imports no torch.
"""

from storyloom.methods.method import DEFAULT_METHOD, PRESETS, Method

__all__ = ["DEFAULT_METHOD", "PRESETS", "Method"]
