"""The metrics by name, and the models they rest on. No torch, so that a typo is told at once."""

from collections.abc import Sequence

from storyloom.errors import StoryloomError, excerpt, suggest

MODELS = {
    "dino": "facebook/dinov2-small",
    "clip-i": "openai/clip-vit-base-patch16",
    "clip-t": "openai/clip-vit-base-patch32",
}
EXACT = ("scene", "character", "traits", "damage")
# Which of MODELS each metric needs. DINOv2 also makes the masks.
NEEDS: dict[str, tuple[str, ...]] = {
    "dino": ("dino",),
    "diversity": ("dino",),
    "clip-i": ("dino", "clip-i"),
    "clip-t": ("clip-t",),
    **dict.fromkeys(EXACT, ()),
}
# Copies of one picture have perfect identity, so identity is never shown alone.
_BESIDE = {"dino": "diversity", "clip-i": "diversity", "traits": "scene", "character": "scene"}


def chosen_metrics(names: Sequence[str]) -> list[str]:
    for name in names:
        if name not in NEEDS:
            raise StoryloomError(f"There is no metric {excerpt(name)}. {suggest(name, NEEDS)}")
    return list(dict.fromkeys(each for name in names for each in (name, _BESIDE.get(name, name))))
