"""Keeps tensors that may not all fit in memory."""

import io
import weakref
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile

import torch
from torch import Tensor

from storyloom.errors import General, Kind, StoryloomError

_MOST_IN_MEMORY = 100_000_000


@dataclass(frozen=True)
class StoredTensor:
    offset: int
    shape: torch.Size
    dtype: torch.dtype
    device: torch.device
    """Where it was before it was stored."""


class TensorFile:
    """The file has no name, so nothing is left behind even if the process is killed."""

    def __init__(self, folder: Path, kind_if_full: Kind = General.OTHER) -> None:
        self._folder = folder
        self._kind_if_full = kind_if_full
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, tensor: Tensor) -> StoredTensor:
        try:
            offset = self._file.seek(0, io.SEEK_END)
            if offset + tensor.nbytes > _MOST_IN_MEMORY:
                self._folder.mkdir(parents=True, exist_ok=True)
            self._file.write(_bytes_of(tensor.cpu().contiguous()))
        except OSError as error:
            raise StoryloomError(
                f"Cannot keep working data in {self._folder}: {error.strerror}. "
                "Free some space there.",
                self._kind_if_full,
            ) from error
        return StoredTensor(offset, tensor.shape, tensor.dtype, tensor.device)

    def read(self, stored: StoredTensor) -> Tensor:
        """Returns the tensor on the CPU."""
        tensor = torch.empty(stored.shape, dtype=stored.dtype)
        self._file.seek(stored.offset)
        self._file.readinto(_bytes_of(tensor))
        return tensor


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.view(-1).view(torch.uint8).numpy().data
