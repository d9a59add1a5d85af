"""A story file's contents as plain data, with the line number of each value."""

from dataclasses import dataclass, field
from pathlib import Path

from storyloom.errors import StoryloomError
from storyloom.files.record import Location


@dataclass
class Document:
    path: Path
    data: object = None
    lines: dict[Location, int] = field(default_factory=dict)

    def where(self, location: Location) -> str:
        """Returns a message prefix with the line of `location`, or of its nearest known parent."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.path}, line {self.lines[location]}: " if location else f"{self.path}: "

    def error(self, line: int, message: str) -> StoryloomError:
        return StoryloomError(f"{self.path}, line {line}: {message}")
