"""A vision model on a chat server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from PIL.Image import Image

from storyloom.errors import StoryloomError, at_setting, warn
from storyloom.services.bill import Bill
from storyloom.services.chat import Chat, Question
from storyloom.services.client import Client
from storyloom.services.problems import ServiceProblem
from storyloom.services.servers import server_for
from storyloom.vision.eyes import Eyes

_MOST_TOKENS = 200
_INSTRUCTIONS = "Answer the question about the picture in as few words as you can."
_VISION_KINDS = {
    ServiceProblem.BAD_ADDRESS: ServiceProblem.BAD_VISION_ADDRESS,
    ServiceProblem.NO_SUCH_MODEL: ServiceProblem.NO_SUCH_VISION_MODEL,
}


class ChatEyes(Eyes):
    """Several threads can use it at once."""

    def __init__(self, model: str, server: str | None) -> None:
        """`model` is `SCHEME:NAME`. `server` is an address that the user gave, if any."""
        scheme, _, name = model.partition(":")
        if not name:
            raise StoryloomError(
                f"A vision model's name must follow {scheme}:, as in {scheme}:MODEL.",
                ServiceProblem.NO_SUCH_VISION_MODEL,
                at_setting("vision"),
            )
        self.name = model
        with _as_vision_problems():
            self.chat = Chat(Client(server_for(scheme, server)), name)
        self.bill = Bill(noun="question")

    def answer(self, picture: Image, question: str) -> str | None:
        with _as_vision_problems():
            answer = self.chat.ask(Question(question, _MOST_TOKENS, [picture], _INSTRUCTIONS))
        self.bill.costs.append(answer.cost)
        if answer.fault:
            reason = f": {answer.reason}" if answer.reason else ""
            warn(f"Asked about a picture, {self.name} {answer.fault.value}{reason}.")
        return answer.text


@contextmanager
def _as_vision_problems() -> Iterator[None]:
    """The usual remedies for these would change the model that draws."""
    try:
        yield
    except StoryloomError as error:
        for usual, kind in _VISION_KINDS.items():
            if error.problem.kind is usual:
                raise StoryloomError.of(replace(error.problem, kind=kind)) from None
        raise
