"""A story file's contents as plain data, with the line number of each value."""

from dataclasses import dataclass, field
from pathlib import Path

from storyloom.errors import KeyPath, StoryloomError, Where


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

    def error(self, line: int, message: str) -> StoryloomError:
        return StoryloomError(message, where=Where(str(self.path), line))
