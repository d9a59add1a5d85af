"""A story file's contents as plain data, with the line number of each value."""

from dataclasses import dataclass, field
from pathlib import Path

from storyloom.errors import KeyPath, StoryloomError, Where

MAX_DEPTH = 8
MAX_VALUES = 40_000


@dataclass
class Document:
    path: Path
    data: object = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def where(self, key: KeyPath) -> Where:
        """The place of the value at `key`. Its line may be that of its nearest known parent."""
        known = key
        while known and known not in self.lines:
            known = known[:-1]
        return Where(str(self.path), self.lines[known] if known else None, key)

    def error(self, line: int, sentence: str) -> StoryloomError:
        return error_on_line(self.path, line, sentence)


def error_on_line(path: Path, line: int, sentence: str) -> StoryloomError:
    return StoryloomError(sentence, where=Where(str(path), line))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
