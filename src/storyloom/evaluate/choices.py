"""The metrics by name, and the models they rest on. No torch, so that a typo is told at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from storyloom.errors import StoryloomError, excerpt, suggest

MODELS = {
    "dino": "facebook/dinov2-small",
    "clip-i": "openai/clip-vit-base-patch16",
    "clip-t": "openai/clip-vit-base-patch32",
    "dreamsim": "DreamSim's ensemble",
    "carvekit": "CarveKit in object mode",
}
MASKS = ("dino", "carvekit")
EXACT = ("scene", "character", "traits", "poses", "damage")


@dataclass(frozen=True)
class PairMetric:
    """Two pictures compared by the cosine of their embeddings."""

    model: str
    part: Literal["subject", "background"]
    is_distance: bool


PAIR_METRICS = {
    "dino": PairMetric("dino", "subject", is_distance=False),
    "diversity": PairMetric("dino", "background", is_distance=True),
    "clip-i": PairMetric("clip-i", "subject", is_distance=False),
    "dreamsim": PairMetric("dreamsim", "subject", is_distance=True),
    "dreamsim-b": PairMetric("dreamsim", "background", is_distance=True),
}
METRICS = (*PAIR_METRICS, "clip-t", *EXACT)
LOWER_IS_BETTER = ("dreamsim", "damage")
PROTOCOLS = {
    "decorstory": ("clip-t", "clip-i", "dreamsim"),
    "sdec": ("dreamsim", "clip-i", "dreamsim-b", "clip-t"),
}
# Copies of one picture have perfect identity, so it is shown beside one of these: the first,
# unless another is asked for.
BESIDE = {
    "traits": ("scene",),
    "dreamsim": ("dreamsim-b",),
    "clip-i": ("diversity", "dreamsim-b"),
    "dino": ("diversity", "dreamsim-b"),
    "character": ("scene",),
}


@dataclass(frozen=True)
class Scoring:
    """What to measure, and how."""

    metrics: tuple[str, ...]
    masks: str = "dino"
    seed: int = 0
    protocol: str | None = None

    def needs(self, metric: str) -> tuple[str, ...]:
        """Which of MODELS a metric rests on."""
        if metric in PAIR_METRICS:
            return (PAIR_METRICS[metric].model, self.masks)
        return () if metric in EXACT else (metric,)


def choose_scoring(
    metrics: Sequence[str] | None, masks: str | None, protocol: str | None, seed: int, exact: bool
) -> Scoring:
    """Scoring as flags ask for it. `exact` says that the pictures are of the built-in world."""
    if protocol is not None:
        if metrics is not None or masks is not None:
            raise StoryloomError(
                "--protocol sets the metrics and masks. Omit --metrics and --masks."
            )
        protocol = _known("protocol", protocol, PROTOCOLS)
        metrics, masks = PROTOCOLS[protocol], "carvekit"
    names = [_known("metric", name, METRICS) for name in metrics or (EXACT if exact else ["dino"])]
    for identity, companions in BESIDE.items():
        if identity in names and set(companions).isdisjoint(names):
            names.insert(names.index(identity) + 1, companions[0])
    if masks is not None and set(names).isdisjoint(PAIR_METRICS):
        raise StoryloomError(f"--masks has no effect on {', '.join(names)}.")
    return Scoring(
        tuple(dict.fromkeys(names)), _known("mask", masks or "dino", MASKS), seed, protocol
    )


def _known(kind: str, name: str, choices: Iterable[str]) -> str:
    if name.lower() not in choices:
        raise StoryloomError(f"There is no {kind} {excerpt(name)}. {suggest(name, choices)}")
    return name.lower()
