"""What a vision model is: something that answers one plain question about one picture."""

from abc import ABC, abstractmethod

from PIL.Image import Image


class Eyes(ABC):
    name: str
    """What messages call it. It holds no path or address."""

    @abstractmethod
    def answer(self, picture: Image, question: str) -> str | None:
        """Returns the model's short answer, or None if it gave none or refused."""
