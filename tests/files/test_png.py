import zlib

import pytest
from PIL import Image

from storyloom.files.png import compressed_rows, png_digests, without_text

PIXELS = bytes(range(6))


def chunk(kind, data):
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def two_pixels(*more_chunks):
    """The rows are stored without compression, so the bytes do not depend on zlib's version."""
    rows = zlib.compress(b"\0" + PIXELS, level=0)
    header = (2).to_bytes(4) + (1).to_bytes(4) + bytes([8, 2, 0, 0, 0])
    chunks = [chunk(b"IHDR", header), *more_chunks]
    chunks += [chunk(b"IDAT", rows[:5]), chunk(b"IDAT", rows[5:]), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


WITH_TEXT = two_pixels(chunk(b"tEXt", b"parameters\0a fox"))


def test_digests_are_those_that_released_projects_store(tmp_path):
    file = tmp_path / "a.png"
    file.write_bytes(WITH_TEXT)
    assert png_digests(file) == ("b2f78dfbcba4edea", "19bc4d919303a557")
    file.write_bytes(without_text(WITH_TEXT))
    assert png_digests(file) == ("b2f78dfbcba4edea", "")
    assert Image.open(file).tobytes() == PIXELS


def test_rows_are_joined_from_every_chunk():
    assert zlib.decompress(compressed_rows(WITH_TEXT)) == b"\0" + PIXELS


def test_a_file_that_is_cut_anywhere_is_refused(tmp_path):
    file = tmp_path / "a.png"
    for length in range(len(WITH_TEXT)):
        file.write_bytes(WITH_TEXT[:length])
        with pytest.raises(ValueError, match=r"not a PNG|part of it is missing"):
            png_digests(file)
