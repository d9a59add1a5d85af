"""The papers' algorithms as pure tensor functions, and `Method`, which selects those that run.

This module itself imports no torch.
"""

from storyloom.methods.method import DEFAULT_METHOD, PRESETS, Method

__all__ = ["DEFAULT_METHOD", "PRESETS", "Method"]
