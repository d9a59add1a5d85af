"""Turns the bytes of a story, or of a file to import, into text."""

from pathlib import Path

from storyloom.errors import StoryloomError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def decoded(data: bytes, path: Path) -> str:
    return text_and_encoding(data, path)[0]


def text_and_encoding(data: bytes, path: Path) -> tuple[str, str]:
    """Reads UTF-8, UTF-16 and Windows-1252."""
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    # A short text with a control character has no encoding. Its reader names that line.
    encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError:
        raise StoryloomError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as text, in UTF-8."
        ) from None
