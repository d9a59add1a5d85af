"""Chooses where a vision model runs, by the scheme that its name begins with."""

from functools import cached_property
from pathlib import Path

from PIL.Image import Image

from storyloom.errors import StoryloomError, at_setting, suggest
from storyloom.services.problems import ServiceProblem
from storyloom.story.locations import public_name
from storyloom.story.settings import scheme_of
from storyloom.vision.chat import CHAT_SCHEMES, ChatEyes
from storyloom.vision.eyes import Eyes
from storyloom.vision.remembering import RememberingEyes


def open_eyes(model: str, server: str | None, device: str | None, answers: Path) -> RememberingEyes:
    """It loads, downloads and sends nothing until a question is not among the `answers`.

    `server` is an address that the user gave. It must never come from a story or a project.
    """
    scheme = scheme_of(model)
    if scheme in CHAT_SCHEMES:
        return RememberingEyes(ChatEyes(model, server), model, answers, server)
    if scheme:
        sentence = f"No kind of vision model is called {scheme!r}. {suggest(scheme, CHAT_SCHEMES)}"
        raise StoryloomError(sentence, where=at_setting("vision"))
    if server is not None:
        raise StoryloomError(
            "A server is only for a vision model that begins with openrouter: or openai:.",
            ServiceProblem.NOT_FOR_VISION_MODEL,
            option="vision-server",
        )
    return RememberingEyes(_LocalWhenAsked(model, device), model, answers)


class _LocalWhenAsked(Eyes):
    """Importing torch takes seconds, which remembered answers and chat servers do without."""

    def __init__(self, model: str, device: str | None) -> None:
        self.name = public_name(model)
        self._model = model
        self._device = device

    @cached_property
    def _eyes(self) -> Eyes:
        from storyloom.vision.local import LocalEyes

        return LocalEyes(self._model, self._device)

    def answer(self, picture: Image, question: str) -> str | None:
        return self._eyes.answer(picture, question)
