"""Which take a scene shows, and whether that still is what the scene asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from storyloom.errors import excerpt
from storyloom.planning.shot import Shot
from storyloom.project.manifest import Slot
from storyloom.project.model_info import Fingerprint
from storyloom.project.take import Recipe, Take

_PARTS = {"reading": "preset, prediction or embedding's word"}


@dataclass(frozen=True)
class SceneState:
    takes: Sequence[Take]
    shown: Take | None
    changes: Sequence[str]
    """How the scene now differs from the take that it shows."""
    locked: bool

    @property
    def status(self) -> Literal["done", "stale", "missing"]:
        return "missing" if self.shown is None else "stale" if self.changes else "done"

    @property
    def needs_drawing(self) -> bool:
        return self.status != "done" and not self.locked


def state_of(
    slot: Slot, takes: Sequence[Take], wanted: Shot, fingerprint: Fingerprint
) -> SceneState:
    """A locked take; else a picked one that is fresh; else the newest fresh; else a stale one."""
    picked = [take for take in takes if take.number == slot.picked]
    locked = slot.locked and bool(picked)
    liked = picked if locked else [*picked, *reversed(takes)]
    fresh = (take for take in liked if not changes(take.recipe, wanted, fingerprint))
    shown = next(fresh, liked[0] if liked else None)
    differences = changes(shown.recipe, wanted, fingerprint) if shown else []
    return SceneState(takes, shown, differences, locked)


def changes(recipe: Recipe, wanted: Shot, fingerprint: Fingerprint) -> list[str]:
    """Only a scene's own inputs count: the others in its prompt may change freely."""
    unfinished = recipe.shot.is_draft and not wanted.is_draft  # a finished one does for a draft
    drawn, wanted = recipe.shot.scene_inputs.at_full_steps, wanted.at_full_steps
    found = [
        f"the {_PARTS.get(part, part)} changed{f' (was {recipe.model})' * (part == 'model')}"
        for part in recipe.fingerprint | fingerprint
        if recipe.fingerprint.get(part) != fingerprint.get(part)
    ]
    if drawn.references != wanted.references:
        found.append("a reference picture, or how it is used, changed")
    if drawn.control != wanted.control:
        found.append("the control picture, or how it is used, changed")
    if reworded := drawn.prompt.scenes != wanted.prompt.scenes:
        found.append(f"the prompt changed (was {excerpt(drawn.prompt.scenes[0])})")
    if drawn.prompt.identity != wanted.prompt.identity:
        found.append(f"the style or cast changed (was {excerpt(drawn.prompt.identity)})")
    if drawn.method != wanted.method:
        found.append("the method changed")
    elif drawn.prompt.identity == wanted.prompt.identity:
        pairs = list(zip(drawn.cast, wanted.cast, strict=False))
        if any(now.portrait not in ("", was.portrait) for was, now in pairs):
            found.append("a portrait changed")
        if any(was.region != now.region for was, now in pairs):
            found.append("the regions changed")
    for (name, was), (_, now) in zip(drawn.sampling, wanted.sampling, strict=True):
        follows_the_prompt = name == "seed" and reworded and wanted.method.noise == "scene"
        if was != now and not follows_the_prompt:
            found.append(f"the {name} changed from {_shown(was)} to {_shown(now)}")
    if not found and drawn.leads != wanted.leads:
        found.append("the first scenes, which it attends to, changed")
    return ["it is a draft", *found] if unfinished else found


def _shown(value: object) -> str:
    return excerpt(value) if isinstance(value, str) else "none" if value is None else str(value)
