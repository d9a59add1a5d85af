"""Remembers what the text encoders gave, so that no text is encoded twice."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import gettempdir

from torch import Tensor

from storyloom.backends.diffusers.families.family import Encoded
from storyloom.backends.diffusers.tensor_file import StoredTensor, TensorFile

_RECENT = 6  # enough to keep a window while the other texts of each scene are encoded


class TextCache:
    """Keeps the last few texts in memory, and those that were encoded in advance on disk."""

    def __init__(self, encode: Callable[[Sequence[str], int], Encoded]) -> None:
        self._encode = encode
        self._storing = False
        self._file = TensorFile(Path(gettempdir()))
        self._stored: dict[tuple[tuple[str, ...], int], list[StoredTensor | None]] = {}
        """For some texts and a clip skip, each encoder's rows and then the pooled vector."""
        self._recent = lru_cache(_RECENT)(self._load_or_encode)

    def get(self, texts: tuple[str, ...], skip: int) -> Encoded:
        rows, pooled = self._recent(texts, skip)
        if self._storing and (texts, skip) not in self._stored:
            # One of klein's prompts is 8 MB, so a long story's would not fit in memory.
            self._stored[texts, skip] = [self._write(tensor) for tensor in (*rows, pooled)]
        return rows, pooled

    @contextmanager
    def storing(self) -> Iterator[None]:
        """Every text that is asked for in this context is kept until `clear`."""
        self._storing = True
        try:
            yield
        finally:
            self._storing = False

    def clear(self) -> None:
        self._file = TensorFile(Path(gettempdir()))
        self._stored.clear()
        self._recent.cache_clear()

    def _load_or_encode(self, texts: tuple[str, ...], skip: int) -> Encoded:
        if (texts, skip) not in self._stored:
            return self._encode(texts, skip)
        *rows, pooled = [self._read(stored) for stored in self._stored[texts, skip]]
        return rows, pooled

    def _write(self, tensor: Tensor | None) -> StoredTensor | None:
        return None if tensor is None else self._file.write(tensor)

    def _read(self, stored: StoredTensor | None) -> Tensor | None:
        return None if stored is None else self._file.read(stored).to(stored.device)
