"""Chooses where a vision model runs, by the scheme that its name begins with."""

from pathlib import Path

from storyloom.errors import StoryloomError, at_setting, suggest
from storyloom.services.chat import CHAT_SCHEMES
from storyloom.services.problems import ServiceProblem
from storyloom.story.settings import scheme_of
from storyloom.vision.chat import ChatEyes
from storyloom.vision.local import LocalEyes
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
    return RememberingEyes(LocalEyes(model, device), model, answers)
