"""Remembers what the text encoders gave, so that no text is encoded twice."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from tempfile import TemporaryFile
from typing import IO

import torch

from storyloom.backends.diffusers.families.family import Encoded

_RECENT = 6  # enough to keep a window while the other texts of each scene are encoded


class TextCache:
    """Keeps the last few texts in memory, and those that were encoded in advance on disk."""

    def __init__(self, encode: Callable[[Sequence[str], int], Encoded]) -> None:
        self._encode, self._storing = encode, False
        self._file: IO[bytes] | None = None
        self._stored: dict[tuple[tuple[str, ...], int], tuple[int, int]] = {}
        """The offset and length of each entry in the file."""
        self._recent = lru_cache(_RECENT)(self._load_or_encode)

    def get(self, texts: tuple[str, ...], skip: int) -> Encoded:
        encoded, key = self._recent(texts, skip), (texts, skip)
        if self._storing and key not in self._stored:
            # One of klein's prompts is 8 MB, so a long story's would not fit in memory.
            self._file = self._file or TemporaryFile()  # noqa: SIM115 - `clear` closes it
            torch.save(encoded, data := io.BytesIO())
            self._stored[key] = self._file.seek(0, io.SEEK_END), self._file.write(data.getvalue())
        return encoded

    @contextmanager
    def storing(self) -> Iterator[None]:
        """Every text that is asked for in this context is kept until `clear`."""
        self._storing = True
        try:
            yield
        finally:
            self._storing = False

    def clear(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._stored = None, {}
        self._recent.cache_clear()

    def _load_or_encode(self, texts: tuple[str, ...], skip: int) -> Encoded:
        if self._file is None or (texts, skip) not in self._stored:
            return self._encode(texts, skip)
        offset, length = self._stored[texts, skip]
        self._file.seek(offset)
        encoded: Encoded = torch.load(io.BytesIO(self._file.read(length)), weights_only=True)
        return encoded
