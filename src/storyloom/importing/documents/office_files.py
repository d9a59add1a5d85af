"""Reads Word and OpenDocument files as paragraphs, headings and page breaks."""

from pathlib import Path

from storyloom.errors import needs_extra
from storyloom.importing.documents.blocks import Block, Omitted
from storyloom.importing.documents.open_document import open_document_blocks
from storyloom.importing.documents.word import word_blocks
from storyloom.importing.source_files import check_archive, check_length, damage_explained


def office_blocks(file: Path, omitted: Omitted) -> list[Block]:
    """Tracked changes are read as accepted. Text that a reader would not see goes to `omitted`."""
    check_archive(file)
    read_blocks = word_blocks if file.suffix.lower() == ".docx" else open_document_blocks
    blocks = []
    length = 0
    with damage_explained(file), needs_extra("office", f"Reading {file.suffix}"):
        for block in read_blocks(file, omitted):
            length += len(block.text)
            check_length(file, length)
            blocks.append(block)
    return blocks
