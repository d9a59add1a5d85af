"""Compares an old take with a stored story, to find which of its inputs that story gave."""

import hashlib
from dataclasses import dataclass
from typing import Any

from storyloom.builtin import MODEL_FOLDERS
from storyloom.files.digests import Digests
from storyloom.planning.ids import PictureId, PortraitId, SceneId, scene_id
from storyloom.planning.plan import Plan
from storyloom.project.given import Given, source_name
from storyloom.project.inputs import UNKNOWN, WORDS, Input, Inputs
from storyloom.project.upgrade import prompts
from storyloom.project.upgrade.methods import is_method
from storyloom.project.upgrade.takes import inputs_of, portrait_digests

Data = dict[str, Any]
_DEFAULT_SEED = 42


@dataclass(frozen=True)
class StoredStory:
    plan: Plan
    given: Given
    digests: Digests
    slots: list[Data]
    """The old slot of each scene."""
    changes: Data
    """The story's `set` and the flags', with the fields that no longer exist."""
    usual_adapters: dict[str, str]

    def inputs(self, which: PictureId, recipe: Data, shot: Data) -> Inputs:
        """The take's inputs. Those that agree with this story are this story's."""
        drawn = inputs_of(shot, recipe["fingerprint"])
        stored = self.given.inputs(which, {})
        agrees = {
            name: drawn.value(name).effect == stored.value(name).effect
            for name in drawn.values | stored.values
        }
        agrees |= self._settings_agree(which, recipe, shot)
        if isinstance(which, SceneId):
            agrees |= self._scene_agrees(which.index, recipe["format"], shot)
        else:
            agrees |= self._portrait_agrees(which, shot)
        values = {}
        for name, is_same in agrees.items():
            if is_same and name in stored.values:
                values[name] = stored.values[name]
            elif not is_same:
                values[name] = drawn.values.get(name) or _other_than_stored(name)
        if not agrees["method"] and drawn.value("method").effect == stored.value("method").effect:
            # They differed in tracing alone, which today's methods cannot express.
            values["method"] = Input.of(UNKNOWN, UNKNOWN)
        changes: Data = {"values": values, "leads": self._leads(which, recipe, shot, drawn)}
        if agrees["cast"]:
            changes["portraits"] = self._named_portraits(which, shot) or drawn.portraits
        return drawn.model_copy(update=changes)

    def _settings_agree(self, which: PictureId, recipe: Data, shot: Data) -> dict[str, bool]:
        settings = self.plan.story.settings
        sampling = shot["sampling"]
        model = self.plan.strategy.model
        usual_steps = settings.steps or model.steps
        fast_steps = min(usual_steps, max(10, round(0.32 * usual_steps)))
        steps = fast_steps if settings.fast else usual_steps
        shrinks_references = self._method_name() == "reference" and model.max_references > 1
        is_fast = bool(settings.fast) and (steps < usual_steps or shrinks_references)
        agrees = {
            "steps": sampling.get("draft_of", sampling["steps"]) == steps,
            "fast": sampling.get("fast", False) == is_fast,
            "seed": sampling["seed"] == self._seed(which, shot),
        }
        if settings.model in MODEL_FOLDERS and recipe["model"] == settings.model:
            agrees["model"] = True
        if shot["references"]:
            adapter = self._adapter(settings.ip_adapter, "reference")
            agrees["ip_adapter"] = shot["references"][0]["model"].startswith(adapter)
        if isinstance(which, SceneId):
            agrees["scene_seed"] = agrees["seed"]
            control = self.plan.story.scenes[which.index].control
            if control and "control" in shot:
                named = self._adapter(control.model or settings.controlnet, control.kind or "")
                agrees["controlnet"] = shot["control"]["model"] == named
        return agrees

    def _adapter(self, named: str | None, kind: str) -> str:
        return self.digests.digest(named or self.usual_adapters.get(kind, ""))

    def _seed(self, which: PictureId, shot: Data) -> int:
        story = self.plan.story
        usual = _DEFAULT_SEED if story.settings.seed is None else story.settings.seed
        if isinstance(which, PortraitId):
            portrait = self.plan.portraits[which]
            seed = portrait.seed
            if seed is None:
                seed = usual + self.plan.strategy.earlier_twins(portrait)
            if portrait.main:
                # A final full stop was left out of the prompt, but not out of the seed.
                full_stop = "." if portrait.outfit.endswith(".") else ""
                seed = _hashed(seed, f"{prompts.description_in(shot)}{full_stop}")
            return seed
        seed = story.scene_seed(which.index)
        seed = usual if seed is None else seed
        if story.scenes[which.index].seed is None and shot["method"]["noise"] == "scene":
            return _hashed(seed, prompts.words_of(shot))
        return seed

    def _scene_agrees(self, index: int, version: int, shot: Data) -> dict[str, bool]:
        story = self.plan.story
        strategy = self.plan.strategy
        slot = self.slots[index]
        resolved = story.resolved_scenes[index]
        agrees = dict.fromkeys(WORDS, True)
        if "reference" not in shot["method"]:
            has_cast = prompts.has_identity(shot, story.style, resolved.typed_descriptions)
            has_words = prompts.has_words(
                shot, version, slot["encoded"], resolved.typed_descriptions
            )
        elif self.plan.method.uses("reference"):
            has_cast = prompts.has_opening(shot, story.style, strategy.scene_sources(index))
            has_words = prompts.has_sentence(shot, story, index, strategy.portraits_in(index))
            positions = list(map(prompts.position, resolved.regions))
            agrees["regions"] = prompts.positions_in(prompts.words_of(shot)) == positions
        else:
            has_cast = has_words = False
        has_method = is_method(shot, version, self._method_name(), self.changes)
        return agrees | {
            "cast": has_cast,
            "prompt": has_words,
            "shot": slot["extras"].endswith("}" + shot.get("framing", "")),
            "method": has_method,
            "set": has_method,
        }

    def _portrait_agrees(self, which: PortraitId, shot: Data) -> dict[str, bool]:
        style = self.plan.story.style
        portrait = self.plan.portraits[which]
        if "reference" in shot["method"]:
            has_opening = prompts.has_opening(shot, style, self.plan.sources[which])
            is_same = has_opening and prompts.shows(shot, portrait)
        else:
            is_same = prompts.has_identity(shot, style, [portrait.description])
        return dict.fromkeys(WORDS, True) | {"cast": is_same}

    def _method_name(self) -> str:
        name = self.plan.story.settings.method
        takes_references = self.plan.strategy.model.max_references > 0
        if name in (None, "portraits") and takes_references:
            return "reference"
        return "anchor" if name == "portraits" else name or "decorstory"

    def _named_portraits(self, which: PictureId, shot: Data) -> dict[str, str] | None:
        digests = portrait_digests(shot)
        names = list(map(source_name, self.plan.sources[which]))
        if isinstance(which, SceneId) and "anchor" in shot["method"]:
            names = list(self.plan.story.resolved_scenes[which.index].cast)
        return dict(zip(names, digests, strict=True)) if len(names) == len(digests) else None

    def _leads(
        self, which: PictureId, recipe: Data, shot: Data, drawn: Inputs
    ) -> tuple[Inputs, ...]:
        indices = self.plan.strategy.leads_of(which.index) if isinstance(which, SceneId) else ()
        compared = [
            self.inputs(scene_id(self.plan.story, index), recipe, lead)
            for index, lead in zip(indices, shot["leads"], strict=False)
        ]
        return (*compared, *drawn.leads[len(compared) :])


def _other_than_stored(name: str) -> Input:
    """The take records no effect of this input: it had none, or its effect is among the words."""
    if name in ("prompt", "cast", "ip_adapter"):
        return Input.of(UNKNOWN, UNKNOWN)
    return Input.of(UNKNOWN, None)


def _hashed(seed: int, salt: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed} {salt}".encode()).digest()[:4])
