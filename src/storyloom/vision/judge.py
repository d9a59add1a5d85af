"""Checks one picture against its cast and its scene."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL.Image import Image

from storyloom.vision.eyes import Eyes


@dataclass(frozen=True)
class Member:
    """One of a scene's cast."""

    name: str
    description: str
    """As the author wrote it for this scene, with any outfit."""
    portrait: Image | None
    is_as_in_portrait: bool = True
    """It is False if the scene gives an outfit that the portrait does not show."""


@dataclass(frozen=True)
class Verdict:
    reasons: tuple[str, ...] = ()
    """A plain sentence for each doubt."""
    not_judged: tuple[str, ...] = ()
    """What could not be checked, for want of a usable answer."""


def judge(eyes: Eyes, picture: Image, cast: Sequence[Member], scene: str) -> Verdict:
    """`scene` is the scene's prompt, with plain words in place of names."""
    raise NotImplementedError


def most_questions(cast_size: int) -> int:
    return 0
