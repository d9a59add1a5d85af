"""Names the metrics and their models. It imports no torch, so that a typo is reported at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from storyloom.errors import StoryloomError, excerpt, suggest
from storyloom.research.problems import ResearchProblem

MODELS = {
    "dino": "facebook/dinov2-small",
    "clip-i": "openai/clip-vit-base-patch16",
    "clip-t": "openai/clip-vit-base-patch32",
    "siglip-t": "google/siglip-base-patch16-224",
    "dreamsim": "DreamSim's ensemble",
    "carvekit": "CarveKit in object mode",
}
MASKS = ("dino", "carvekit")
EXACT = ("scene", "character", "traits", "poses", "damage")
STAGE = ("look", "coat", "shirt", "hat", "species", "action", "prop", "place")
READ_METRICS = (*EXACT, *STAGE)
"""The metrics that come from reading a picture of a built-in model's world."""
_DEFAULT_METRICS = {"builtin": EXACT, "builtin-stage": STAGE}


@dataclass(frozen=True)
class PairMetric:
    """A metric that compares two pictures by the cosine of their embeddings."""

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
METRICS = (*PAIR_METRICS, "clip-t", *READ_METRICS, "siglip-t", "copying")
MASKED = (*PAIR_METRICS, "copying")
LOWER_IS_BETTER = ("dreamsim", "damage", "copying")
PROTOCOLS = {
    "decorstory": ("clip-t", "clip-i", "dreamsim"),
    "sdec": ("dreamsim", "clip-i", "dreamsim-b", "clip-t"),
}
# Copies of one picture score perfect identity, so each identity metric is shown with a metric
# that copies fail. The first is added unless another one listed here was requested.
COMPANIONS = {
    "look": ("action",),
    "traits": ("scene",),
    "dreamsim": ("dreamsim-b",),
    "clip-i": ("diversity", "dreamsim-b"),
    "dino": ("diversity", "dreamsim-b"),
    "character": ("scene",),
}


@dataclass(frozen=True)
class Scoring:
    """The metrics to measure, and the masks, seed and protocol to measure them with."""

    metrics: tuple[str, ...]
    masks: str = "dino"
    seed: int = 0
    protocol: str | None = None

    def needs(self, metric: str) -> tuple[str, ...]:
        """Returns the keys of MODELS that a metric needs."""
        if metric in PAIR_METRICS:
            return (PAIR_METRICS[metric].model, self.masks)
        if metric == "copying":
            return (self.masks,)
        return () if metric in READ_METRICS else (metric,)


def choose_scoring(
    metrics: Sequence[str] | None,
    masks: str | None,
    protocol: str | None,
    seed: int,
    model: str | None,
) -> Scoring:
    """Checks and completes the user's choices. `model` drew the pictures, and sets the defaults."""
    if protocol is not None:
        if metrics is not None or masks is not None:
            raise StoryloomError(
                "A protocol sets the metrics and masks.", ResearchProblem.PROTOCOL_WITH_METRICS
            )
        protocol = _check("protocol", protocol, PROTOCOLS)
        metrics = PROTOCOLS[protocol]
        masks = "carvekit"
    defaults = _DEFAULT_METRICS.get(model or "", ("dino",))
    names = [_check("metric", name, METRICS) for name in metrics or defaults]
    for identity, companions in COMPANIONS.items():
        if identity in names and set(companions).isdisjoint(names):
            names.insert(names.index(identity) + 1, companions[0])
    if "dino" in names:  # a pasted subject has perfect identity, whatever its background
        names.append("copying")
    if masks is not None and set(names).isdisjoint(MASKED):
        raise StoryloomError(
            f"Masks have no effect on {', '.join(names)}.", ResearchProblem.UNUSED_MASKS
        )
    masks = _check("mask", masks or "dino", MASKS)
    return Scoring(tuple(dict.fromkeys(names)), masks, seed, protocol)


def _check(kind: str, name: str, choices: Iterable[str]) -> str:
    if name.lower() not in choices:
        raise StoryloomError(f"There is no {kind} {excerpt(name)}. {suggest(name, choices)}")
    return name.lower()
