"""Removes a PNG's text chunks, and leaves its other bytes unchanged."""

_SIGNATURE_BYTES, _FRAMING_BYTES = 8, 12


def without_text(png: bytes) -> bytes:
    chunks, start = [png[:_SIGNATURE_BYTES]], _SIGNATURE_BYTES
    while start < len(png):
        stop = start + int.from_bytes(png[start : start + 4]) + _FRAMING_BYTES
        if png[start + 4 : start + 8] not in (b"tEXt", b"iTXt", b"zTXt"):
            chunks.append(png[start:stop])
        start = stop
    return b"".join(chunks)
