"""Keeps a vision model's answers in a file, so that no question is asked or paid for twice."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from threading import Lock

from PIL.Image import Image

from storyloom.errors import warn
from storyloom.files.pictures import pixel_digest
from storyloom.vision.eyes import Eyes


class RememberingEyes(Eyes):
    """Several threads can use it at once, if they can use `source`."""

    def __init__(
        self, source: Eyes, model: str, file: Path, named_server: str | None = None
    ) -> None:
        self.name = source.name
        self.source = source
        """What is asked when no answer is remembered."""
        self.named_server = named_server
        """The address that the user gave for it. It is None at the maker's, or on this computer."""
        self.before_asking: Callable[[], None] | None = None
        """It is called before each question that is not remembered, and may raise to stop it."""
        self._model = model
        self._file = file
        self._answers: dict[str, str | None] = dict(_answers_in(file))
        self._turns: dict[str, Lock] = {}
        self._writing = Lock()

    def answer(self, picture: Image, question: str) -> str | None:
        """A question that gets no answer is asked again only when the file is next opened."""
        asked = json.dumps([self._model, pixel_digest(picture), question])
        key = hashlib.sha256(asked.encode()).hexdigest()[:32]
        with self._turns.setdefault(key, Lock()):  # scenes ask the same about their portraits
            if key not in self._answers:
                if self.before_asking:
                    self.before_asking()
                answer = self.source.answer(picture, question)
                self._answers[key] = answer
                if answer:
                    self._keep(key, answer)
            return self._answers[key]

    def _keep(self, key: str, answer: str) -> None:
        """It adds a line, so that two processes can share the file, and damage costs one answer."""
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
