"""Compares PNG files, and removes their text, without decoding their pixels."""

import hashlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_SIGNATURE, _TEXT = b"\x89PNG\r\n\x1a\n", (b"tEXt", b"iTXt", b"zTXt")


class PngDigests(NamedTuple):
    picture: str
    text: str
    """It is empty if the file has no text."""


def png_digests(file: Path) -> PngDigests:
    """Hashes the checksums that a PNG holds for its chunks, and so reads little of the file.

    It raises ValueError unless the file is a whole PNG.
    """
    checksums = {False: b"", True: b""}
    with file.open("rb", buffering=0) as stream:
        for kind, span in _chunks(stream):
            stream.seek(span.stop - 4)
            checksums[kind in _TEXT] += stream.read(4) + len(span).to_bytes(8)
    picture, text = (hashlib.sha256(data).hexdigest()[:16] for data in checksums.values())
    return PngDigests(picture, text if checksums[True] else "")


def without_text(png: bytes) -> bytes:
    kept = (span for kind, span in _chunks(io.BytesIO(png)) if kind not in _TEXT)
    return b"".join([_SIGNATURE, *(png[span.start : span.stop] for span in kept)])


def _chunks(stream: BinaryIO) -> Iterator[tuple[bytes, range]]:
    """Yields each chunk's type, and its offsets with the length, type and checksum."""
    if stream.read(len(_SIGNATURE)) != _SIGNATURE:
        raise ValueError("it is not a PNG")
    size, start, kind = stream.seek(0, io.SEEK_END), len(_SIGNATURE), b""
    while kind != b"IEND":
        stream.seek(start)
        head = stream.read(8)
        kind, stop = head[4:], start + int.from_bytes(head[:4]) + 12
        if stop > size or not kind.isalpha():
            raise ValueError("part of it is missing")
        yield kind, range(start, stop)
        start = stop
