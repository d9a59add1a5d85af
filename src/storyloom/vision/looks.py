"""Puts into words what a portrait shows and its description leaves out."""

from PIL.Image import Image

from storyloom.vision.eyes import Eyes


def seen_in(eyes: Eyes, portrait: Image, description: str) -> str:
    """Words to follow the description and a comma, as in `with orange fur, wearing a blue shirt`."""
    raise NotImplementedError


MOST_QUESTIONS = 0
