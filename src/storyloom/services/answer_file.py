"""Keeps a model's answers in a file, so that no question is asked or paid for twice."""

import hashlib
import json
from pathlib import Path
from threading import Lock

from storyloom.errors import warn


def key_of(*asked: object) -> str:
    """`asked` is whatever decides the answer, in values that JSON can hold."""
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]


class AnswerFile:
    """Several threads can use it at once."""

    def __init__(self, file: Path) -> None:
        self.answers = _answers_in(file)
        """By their keys."""
        self._file = file
        self._writing = Lock()

    def keep(self, key: str, answer: str) -> None:
        """It adds a line, so that two processes can share the file, and damage costs one answer."""
        self.answers[key] = answer
        try:
            with self._writing:
                if not self._file.is_file() or self._file.is_symlink():
                    # A link in someone else's project must not lead the write outside it.
                    self._file.unlink(missing_ok=True)
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with self._file.open("ab") as stream:
                    # The line break comes first, in case the last line was cut short.
                    stream.write(b"\n" + json.dumps({"key": key, "answer": answer}).encode())
        except OSError as error:
            warn(f"Cannot write {self._file}: {error.strerror}. Its questions will be asked again.")


def _answers_in(file: Path) -> dict[str, str]:
    try:
        lines = file.read_bytes().splitlines() if file.is_file() else []
    except OSError:
        return {}
    answers = {}
    for line in lines:
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            continue
        match entry:
            case {"key": str(key), "answer": str(answer)}:
                answers[key] = answer
    return answers
