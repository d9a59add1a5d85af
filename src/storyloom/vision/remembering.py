"""Keeps a vision model's answers in a file, so that no question is asked or paid for twice."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock

from PIL.Image import Image

from storyloom.files.pictures import pixel_digest
from storyloom.services.answer_file import AnswerFile, key_of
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
        self._file = AnswerFile(file)
        self._answers: dict[str, str | None] = dict(self._file.answers)
        self._turns: dict[str, Lock] = {}

    def answer(self, picture: Image, question: str) -> str | None:
        """A question that gets no answer is asked again only when the file is next opened."""
        key = key_of(self._model, pixel_digest(picture), question)
        with self._turns.setdefault(key, Lock()):  # scenes ask the same about their portraits
            if key not in self._answers:
                if self.before_asking:
                    self.before_asking()
                answer = self.source.answer(picture, question)
                self._answers[key] = answer
                if answer:
                    self._file.keep(key, answer)
            return self._answers[key]
