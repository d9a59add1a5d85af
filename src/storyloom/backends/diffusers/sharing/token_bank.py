"""Keeps the tokens that later scenes attend to. On SDXL they are gigabytes, so they go to disk."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from platformdirs import user_cache_path
from torch import Tensor

from storyloom.backends.diffusers.tensor_file import StoredTensor, TensorFile
from storyloom.backends.problems import ModelProblem

Key = tuple[int, str]
"""A step and a layer's name."""


def bank_folder() -> Path:
    """It is not the folder for temporary files, which on Linux is often held in memory."""
    return user_cache_path("storyloom")


class TokenBank(Mapping[Key, Tensor]):
    def __init__(self) -> None:
        self._file = TensorFile(bank_folder(), ModelProblem.NO_SPACE_FOR_LEADS)
        self._stored: dict[Key, StoredTensor] = {}

    def __setitem__(self, key: Key, tokens: Tensor) -> None:
        self._stored[key] = self._file.write(tokens)

    def __getitem__(self, key: Key) -> Tensor:
        return self._file.read(self._stored[key])

    def __contains__(self, key: object) -> bool:
        return key in self._stored

    def __iter__(self) -> Iterator[Key]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)
