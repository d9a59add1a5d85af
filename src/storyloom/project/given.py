"""Collects from a planned story the inputs of each picture.

Stored takes are compared with these, so the form of a `given` value is part of the format.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from storyloom.builtin import MODEL_FOLDERS
from storyloom.files.digests import Digests
from storyloom.planning.ids import PictureId, PortraitId, SceneId, scene_id
from storyloom.planning.plan import Plan
from storyloom.planning.portraits import Portrait
from storyloom.planning.shot import Shot
from storyloom.project.inputs import Input, Inputs
from storyloom.project.model_info import ModelInfo, requested_settings
from storyloom.project.names import Names
from storyloom.story import Settings

Values = dict[str, Input]


class Given:
    """What the user gave for the pictures of one plan."""

    def __init__(
        self, plan: Plan, model: ModelInfo, digests: Digests, found: Collection[str] = ()
    ) -> None:
        """`found` names the characters whose `seen` is a vision model's, and not the user's."""
        self._found = found
        self._plan = plan
        self._story = plan.story
        self._digests = digests
        self._model = model_values(plan.story.settings, model, digests)
        self._names = Names(plan.story)
        self._descriptions = self._names.descriptions
        self._roster = _digest([list(self._story.characters), self._descriptions])
        self._values: dict[PictureId, Values] = {}

    def inputs(self, which: PictureId, portraits: Mapping[PortraitId, str]) -> Inputs:
        """`portraits` has the digest of each portrait that has a picture."""
        plan = self._plan
        shot = plan.shots[which]
        leads: list[Inputs] = []
        related: list[Portrait] = []
        sources = plan.sources[which]
        if isinstance(which, SceneId):
            for index in plan.strategy.leads_of(which.index):
                leads.append(self.inputs(scene_id(plan.story, index), portraits))
            if plan.story.settings.vision and not plan.strategy.portrait_kinds:
                # The portraits reach it as words.
                cast = plan.story.resolved_scenes[which.index].cast
                sources = [plan.portraits[PortraitId(name)] for name in cast]
            related = plan.strategy.portraits_in(which.index)
            related += [portrait.main for portrait in related if portrait.main]
        return Inputs(
            opening=shot.prompt.identity,
            words=shot.prompt.scenes[0],
            values=self._values_of(which),
            portraits={source_name(source): portraits.get(source.id, "") for source in sources},
            own_portraits=tuple(source_name(source) for source in sources if source.file),
            other_portraits={
                source_name(other): portraits[other.id]
                for other in related
                if other.id in portraits
            },
            leads=tuple(leads),
            most_leads=shot.method.strategy.leads,
            is_draft=shot.is_draft,
        )

    def _values_of(self, which: PictureId) -> Values:
        if which not in self._values:
            shot = self._plan.shots[which].at_full_steps
            if isinstance(which, SceneId):
                particular = self._scene_values(which.index, shot)
            else:
                particular = self._portrait_values(self._plan.portraits[which], shot)
            values = self._model | self._story_values(shot) | particular
            self._values[which] = {
                name: value
                for name, value in values.items()
                if (value.given, value.effect) != (None, None)
            }
        return self._values[which]

    def _story_values(self, shot: Shot) -> Values:
        story = self._story
        settings = story.settings
        sampling = shot.sampling
        values = {
            name: Input.of(getattr(settings, name), getattr(sampling, name))
            for name in ("steps", "guidance", "negative", "sampler", "clip_skip")
        }
        values["fast"] = Input.of(bool(settings.fast), sampling.fast)
        values["freeu"] = _as_given(sampling.freeu or None)
        values["size"] = Input.of(settings.size, (sampling.width, sampling.height))
        values["quality"] = _as_given(settings.quality)
        values["style"] = _as_given(story.style or None)
        if story.style_picture and "style" in self._plan.strategy.portrait_kinds:
            values["style_picture"] = _as_given(True)
        return values

    def _scene_values(self, index: int, shot: Shot) -> Values:
        story = self._story
        settings = story.settings
        scene = story.scenes[index]
        resolved = story.resolved_scenes[index]
        method = shot.method.by_users_keys()
        seed = story.scene_seed(index)
        layout = story.layout_of(index)
        # Who is in a scene is worked out from all of these.
        naming: list[object] = [
            self._roster,
            scene.prompt,
            scene.shot,
            scene.cast,
            scene.characters,
        ]
        changes = {
            name: story.members[name].states[state].description
            for name, state in resolved.states.items()
        }
        if changes:
            naming.append(changes)
        looks = [
            *(self._descriptions[name] for name in resolved.cast),
            *resolved.typed_descriptions,
        ]
        others = [self._descriptions[name] for name in resolved.others]
        others += [changes[name] for name in resolved.others if name in changes]
        values = {
            "prompt": Input.of(scene.prompt, self._names.as_descriptions(scene.prompt)),
            "shot": Input.of(scene.shot or None, resolved.framing or None),
            "cast": Input.of(_digest([*naming, scene.regions]), looks),
            "others": Input.of(_digest(naming), others),
            "regions": Input.of(resolved.regions, self._plan.strategy.regions_read(index)),
            "method": Input.of(settings.method, method),
            "set": Input.of(settings.set, method),
            "seed": Input.of(settings.seed if seed is None else seed, shot.sampling.seed),
            "scene_seed": Input.of(scene.seed, shot.sampling.seed),
            "layout": Input.of(
                (layout, story.page) if layout else None,
                (shot.sampling.width, shot.sampling.height),
            ),
        }
        seen = [story.characters[name].seen for name in resolved.cast]
        typed = [story.characters[name].seen for name in resolved.cast if name not in self._found]
        values["seen"] = Input.of(
            [words for words in typed if words is not None] or None,
            [words for words in seen if words] or None,
        )
        named = story.characters | story.places | story.things
        nouns = [named[name].noun for name in (*resolved.cast, *resolved.others)]
        if any(nouns) and not self._plan.method.uses("reference"):
            values["noun"] = _as_given(nouns)
        if scene.negative is not None:
            values["negative"] = _as_given(scene.negative)
        return values | self._reference_values(resolved.cast) | self._control_values(index)

    def _portrait_values(self, portrait: Portrait, shot: Shot) -> Values:
        main = portrait.main or portrait
        seed: object = portrait.seed
        if seed is None:
            seed = (self._story.settings.seed, self._plan.strategy.earlier_twins(portrait))
        return self._reference_values((portrait.name,)) | {
            "cast": _as_given((portrait.kind, main.description, portrait.outfit)),
            "photo": _as_given(True if portrait.origin else None),
            "method": _as_given(shot.method.strategy.name),
            "seed": Input.of(seed, shot.sampling.seed),
        }

    def _reference_values(self, cast: tuple[str, ...]) -> Values:
        if self._plan.method.uses("reference"):  # it takes such a picture as the portrait
            return {}
        references = (self._story.characters[name].reference for name in cast)
        pictures = [
            (self._digests.digest(reference.picture), reference.weight)
            for reference in references
            if reference
        ]
        if not pictures:
            return {}
        adapter = _digest_if_given(self._story.settings.ip_adapter, self._digests)
        return {"reference": _as_given(pictures), "ip_adapter": _as_given(adapter)}

    def _control_values(self, index: int) -> Values:
        control = self._story.scenes[index].control
        if control is None:
            return {}
        if "sketch" in self._plan.strategy.portrait_kinds:
            return {"sketch": _as_given(True)}
        picture = self._digests.digest(control.picture)
        named = _digest_if_given(control.model or self._story.settings.controlnet, self._digests)
        return {
            "control": _as_given((picture, control.weight, control.kind == "sketch")),
            "controlnet": _as_given(named or control.kind),
        }


def model_values(settings: Settings, model: ModelInfo, digests: Digests) -> Values:
    """The inputs that all of a story's pictures share: the model, and what is loaded into it."""
    if settings.model in MODEL_FOLDERS:
        weights = Input.of(settings.model, digests.digest(str(MODEL_FOLDERS[settings.model_name])))
    else:
        digest = digests.digest(settings.model_at_revision)
        weights = Input.of(digest if settings.model or settings.revision else None, digest)
    loras = [(digests.digest(lora.source), lora.weight) for lora in settings.lora or ()]
    embeddings = [(digests.digest(file.source), None) for file in settings.embedding or ()]
    return {
        "model": weights,
        "config": _as_given(_digest_if_given(settings.config, digests)),
        "vae": _as_given(_digest_if_given(settings.vae, digests)),
        "lora": _as_given(_joined([(digest, weight) for digest, weight in loras if weight])),
        "embedding": _as_given(_joined(embeddings)),
        # A file's name can say which preset it needs.
        "preset": Input.of(
            (requested_settings(settings), settings.public_file_names), model.detected_for(settings)
        ),
    }


def source_name(portrait: Portrait) -> str:
    """The id of a sketch or photo is its path, which a take must not hold."""
    return portrait.kind if portrait.kind in ("sketch", "photo") else str(portrait.id)


def _as_given(value: Any) -> Input:
    return Input.of(value, value)


def _digest_if_given(location: str | None, digests: Digests) -> str | None:
    return digests.digest(location) if location else None


def _joined(addons: list[Any]) -> str | None:
    return hashlib.sha256(repr(addons).encode()).hexdigest()[:16] if addons else None


def _digest(value: object) -> str:
    text = json.dumps(to_jsonable_python(value), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
