"""Keeps the tokens that later scenes attend to. On SDXL they are gigabytes, so they go to disk."""

import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import SpooledTemporaryFile

import torch
from platformdirs import user_cache_path
from torch import Tensor

from storyloom.errors import StoryloomError

Key = tuple[int, str]
"""A step and a layer's name."""

_MOST_IN_MEMORY = 100_000_000


def bank_folder() -> Path:
    """It is not the folder for temporary files, which on Linux is often held in memory."""
    return user_cache_path("storyloom")


class TokenBank(Mapping[Key, Tensor]):
    """Its file has no name, so nothing is left behind even if the process is killed."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(bank_folder()))  # noqa: SIM115
        self._places: dict[Key, tuple[int, torch.Size, torch.dtype]] = {}
        weakref.finalize(self, self._file.close)

    def __setitem__(self, key: Key, tokens: Tensor) -> None:
        self._places[key] = (self._file.seek(0, 2), tokens.shape, tokens.dtype)
        try:
            if self._file.tell() + tokens.nbytes > _MOST_IN_MEMORY:
                bank_folder().mkdir(parents=True, exist_ok=True)
            self._file.write(_bytes_of(tokens.cpu().contiguous()))
        except OSError as error:
            raise StoryloomError(
                f"This method keeps its first scenes in {bank_folder()}: {error.strerror}. Free "
                "some space there, or use --fast or --method anchor."
            ) from error

    def __getitem__(self, key: Key) -> Tensor:
        start, shape, dtype = self._places[key]
        self._file.seek(start)
        self._file.readinto(_bytes_of(tokens := torch.empty(shape, dtype=dtype)))
        return tokens

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[Key]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def _bytes_of(tokens: Tensor) -> memoryview:
    return tokens.view(-1).view(torch.uint8).numpy().data
