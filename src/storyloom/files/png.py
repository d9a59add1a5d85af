"""Reads the chunks of PNG files, to compare or reuse them without decoding their pixels."""

import hashlib
import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from PIL.PngImagePlugin import ChunkStream, PngInfo, putchunk

QUICK_COMPRESSION = zlib.Z_RLE
"""On painted pictures it is several times as quick as the default, for files of a like size."""

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_TEXT_KINDS = (b"tEXt", b"iTXt", b"zTXt")
_HEADER_BYTES = 8
_CHECKSUM_BYTES = 4


class PngDigests(NamedTuple):
    picture: str
    text: str
    """It is empty if the file has no text."""


class _Chunk(NamedTuple):
    """Its offsets take in its header and its checksum."""

    kind: bytes
    start: int
    stop: int


def png_digests(file: Path) -> PngDigests:
    """Hashes the checksums that a PNG holds for its chunks, and so reads little of the file.

    It raises ValueError unless the file is a whole PNG. Projects store these digests, so they
    must never change.
    """
    of_picture = bytearray()
    of_text = bytearray()
    with file.open("rb", buffering=0) as stream:
        for chunk in _chunks(stream):
            stream.seek(chunk.stop - _CHECKSUM_BYTES)
            checksum_and_size = stream.read(_CHECKSUM_BYTES) + (chunk.stop - chunk.start).to_bytes(
                8
            )
            if chunk.kind in _TEXT_KINDS:
                of_text += checksum_and_size
            else:
                of_picture += checksum_and_size
    return PngDigests(_short_hash(of_picture), _short_hash(of_text) if of_text else "")


def without_text(png: bytes) -> bytes:
    kept = [chunk for chunk in _chunks(io.BytesIO(png)) if chunk.kind not in _TEXT_KINDS]
    return _SIGNATURE + b"".join(png[chunk.start : chunk.stop] for chunk in kept)


def pixels_with_text(png: bytes, text: PngInfo) -> bytes:
    """Returns an RGB PNG's pixels, as they are compressed already, with that text and no more."""
    stream = io.BytesIO()
    stream.write(_SIGNATURE)
    for chunk in _chunks(io.BytesIO(png)):
        if chunk.kind in (b"IHDR", b"IDAT", b"IEND"):
            stream.write(png[chunk.start : chunk.stop])
        if chunk.kind == b"IHDR":
            for kind, data, *_ in text.chunks:
                putchunk(stream, kind, data)
    return stream.getvalue()


def compressed_rows(png: bytes) -> bytes:
    """Returns the picture's rows as the file holds them: filtered, and compressed with zlib."""
    view = memoryview(png)
    return b"".join(
        view[chunk.start + _HEADER_BYTES : chunk.stop - _CHECKSUM_BYTES]
        for chunk in _chunks(io.BytesIO(png))
        if chunk.kind == b"IDAT"
    )


def _short_hash(data: bytearray) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _chunks(stream: BinaryIO) -> Iterator[_Chunk]:
    if stream.read(len(_SIGNATURE)) != _SIGNATURE:
        raise ValueError("it is not a PNG")
    file_size = stream.seek(0, io.SEEK_END)
    headers = ChunkStream(stream)
    start = len(_SIGNATURE)
    kind = b""
    while kind != b"IEND":
        stream.seek(start)
        try:
            kind, data_start, data_size = headers.read()
        except (SyntaxError, struct.error):
            raise ValueError("part of it is missing") from None
        stop = data_start + data_size + _CHECKSUM_BYTES
        if stop > file_size:
            raise ValueError("part of it is missing")
        yield _Chunk(kind, start, stop)
        start = stop
