"""Opens the file to import, and refuses one that is too large or would unpack to too much."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from storyloom.errors import StoryloomError, excerpt, first_line
from storyloom.story.readers.decoding import text_and_encoding
from storyloom.story.readers.document import error_on_line, line_at
from storyloom.story.readers.formats import plain_lines
from storyloom.story.text import NO_BREAK_SPACE, with_plain_spaces

MEGABYTE = 1_000_000
MAX_TEXT = MEGABYTE
MAX_XML = 10 * MEGABYTE
MAX_UNPACKED = 200 * MEGABYTE
MAX_PARTS = 2000

# A non-breaking space that is not between two words was pasted as spacing.
_PASTED_SPACE = re.compile(r"(?<!\S)\u00a0|\u00a0(?!\S)")
_WHOLE_PAGE = re.compile(r"(?i)<(?:!doctype\shtml|html|head|body)[\s>]")
_PART_OF_PAGE = re.compile(r"(?i)<(?:p|div|h[1-6]|table|meta|section|article)[\s>]")


def read_source_text(file: Path, guesses: list[str]) -> str:
    with _reading(file), file.open("rb") as stream:
        data = stream.read(MAX_XML + 1)
    if data.startswith((b"%PDF", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"PK\x03\x04")):
        raise StoryloomError(
            f"storyloom cannot read this kind of document: {file}. Save it as .docx, .odt or .xlsx "
            "with no password, or as plain text."
        )
    if len(data) > MAX_XML:
        raise _too_large(file, f"it is over {MAX_XML // MEGABYTE} MB")
    text, encoding = text_and_encoding(data, file)
    text = plain_lines(text)
    if not encoding.lower().startswith("utf") and not text.isascii():
        guesses.append(
            f"The file is not UTF-8, so it was read as {encoding}, which gives "
            f"{excerpt(_word_to_check(text))}. If that is wrong, save it as UTF-8."
        )
    if _is_web_page(file, text):
        raise StoryloomError(
            f"{file} is a web page, which storyloom cannot read. Open it in a word processor, and "
            "save it as .docx, .odt or plain text."
        )
    if is_xml(text):
        _refuse_entities(file, data)
    elif len(data) > MAX_TEXT:
        raise _too_large(file, f"it is over {MAX_TEXT // MEGABYTE} MB")
    # Word ends a line inside a paragraph with a vertical tab, and DOS ended a file with Ctrl-Z.
    text = text.replace("\v", "\n").rstrip("\x1a")
    control = re.search(r"[\x00-\x08\x0e-\x1f]", text)
    if control:
        line = line_at(text, control.start())
        raise error_on_line(file, line, "there is a control character here. Remove it.")
    if " " not in text:  # every space was replaced on the way here
        return with_plain_spaces(text)
    return _PASTED_SPACE.sub(" ", text) if NO_BREAK_SPACE in text else text


def _word_to_check(text: str) -> str:
    """Returns the word with the most characters that depend on the encoding."""
    words = re.split(r"[ \t\n,;|]", text)
    return max(words, key=lambda word: sum(not char.isascii() for char in word))


def _is_web_page(file: Path, text: str) -> bool:
    ending = file.suffix.lower()
    start = text.lstrip()[:2000]
    if ending in (".html", ".htm", ".xhtml", ".mht", ".mhtml"):
        return True
    if start.startswith("<") and _WHOLE_PAGE.search(start):
        return True
    # Markdown may hold tags.
    return ending not in (".md", ".markdown") and bool(_PART_OF_PAGE.match(start))


def is_xml(text: str) -> bool:
    return text.lstrip().startswith(("<?xml", "<FinalDraft"))


def check_archive(file: Path) -> None:
    """Checks a .docx, .odt or .xlsx before a library unpacks it."""
    with _reading(file), ZipFile(file) as archive:
        parts = archive.infolist()
        if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED:
            most = f"{MAX_PARTS} parts or {MAX_UNPACKED // MEGABYTE} MB"
            raise _too_large(file, f"it unpacks to over {most}")
        xml = []
        for part in parts:
            with archive.open(part) as stream:  # a part's name need not say that it is XML
                start = stream.read(64).translate(None, b"\0\xef\xbb\xbf\xfe\xff").lstrip()
            if start[:1] in (b"<", b"") and not part.filename.endswith(".svg"):
                xml.append(part)
        if sum(part.file_size for part in xml) > MAX_XML:
            raise _too_large(file, f"it holds over {MAX_XML // MEGABYTE} MB of XML")
        for part in xml:
            with archive.open(part) as stream:
                _refuse_entities(file, stream.read(MAX_XML))


@contextmanager
def damage_explained(file: Path) -> Iterator[None]:
    try:
        yield
    except StoryloomError:
        raise
    except Exception as error:  # a damaged document can fail in any way
        raise _damaged(file, error) from error


def check_length(file: Path, characters: int) -> None:
    if characters > MAX_TEXT:
        raise _too_large(file, f"it has over {MAX_TEXT:,} characters of text")


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except StoryloomError:
        raise
    except OSError as error:
        raise StoryloomError(f"Cannot read {file}: {error.strerror or error}.") from None
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise _damaged(file, error) from None


def _refuse_entities(file: Path, xml: bytes) -> None:
    """An entity can expand without limit or name another file, and no editor writes any."""
    if b"<!ENTITY" in xml.replace(b"\0", b""):
        raise StoryloomError(f"{file} defines XML entities, which are not read. Save it again.")


def _damaged(file: Path, error: Exception) -> StoryloomError:
    return StoryloomError(
        f"Cannot read {file} ({first_line(error)[:100]}). It is damaged, has a password, or is not "
        f"really a {file.suffix} file. Open it and save it again."
    )


def _too_large(file: Path, why: str) -> StoryloomError:
    return StoryloomError(f"{file} is too large to import: {why}. Import a part of it.")
