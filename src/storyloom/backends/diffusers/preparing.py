"""Checks a plan against a local model, and adds to its shots what only such a model takes."""

from dataclasses import replace

from storyloom.backends.diffusers.checks import warn_of_sampling
from storyloom.backends.diffusers.shot_adapters import control, references
from storyloom.backends.diffusers.spec import ModelSpec
from storyloom.backends.diffusers.text.fitting import with_windows
from storyloom.backends.diffusers.text.wording import (
    check_control_tokens,
    check_lengths,
    check_wording,
    warn_of_misreading,
    warn_of_wording,
)
from storyloom.files.digests import Digests
from storyloom.planning.ids import PictureId, scene_ids
from storyloom.planning.plan import Plan
from storyloom.planning.portraits import Portrait
from storyloom.planning.shot import Shot
from storyloom.story.regions import WHOLE


def prepared(plan: Plan, spec: ModelSpec, digests: Digests) -> Plan:
    """Gives each shot its window, its adapters' pictures and its leads."""
    story = plan.story
    spec.check_sampling(plan.strategy.sampling)
    check_wording(story, spec)
    # `anchor` also encodes the description of a portrait that it does not draw.
    encoded = plan.portraits.values() if plan.method.uses("anchor") else plan.drawn_portraits
    for portrait in encoded:
        check_lengths({portrait.heading: plan.strategy.portrait_shot(portrait).prompt.text}, spec)
    shots: dict[PictureId, Shot] = {
        portrait.id: _portrait_shot(plan, portrait, spec, digests)
        for portrait in plan.drawn_portraits
    }
    scenes = scene_ids(story)
    for scene, shot in zip(scenes, with_windows(plan, spec), strict=True):
        leads = tuple(shots[scenes[lead]] for lead in plan.strategy.leads_of(scene.index))
        changes: dict[str, object] = {"leads": leads}
        if not plan.method.uses("reference"):
            cast = story.resolved_scenes[scene.index].cast
            regions = plan.strategy.regions_of(scene.index)
            changes["references"] = references(story, cast, regions, spec, digests)
            changes["control"] = control(story, scene.index, spec, digests)
        shots[scene] = shot.model_copy(update=changes)
    warn_of_sampling(plan, spec)
    warn_of_wording(story, plan.scene_shots, spec)
    return replace(plan, shots=shots)


def _portrait_shot(plan: Plan, portrait: Portrait, spec: ModelSpec, digests: Digests) -> Shot:
    shot = plan.strategy.portrait_shot(portrait)
    if plan.method.uses("reference"):
        return shot
    pictures = references(plan.story, [portrait.name], [WHOLE], spec, digests)
    return shot.model_copy(update={"references": pictures})


def check_fix(shot: Shot, spec: ModelSpec) -> None:
    texts = {"The prompt": shot.prompt.text, "the negative prompt": shot.sampling.negative or ""}
    check_lengths(texts, spec)
    check_control_tokens(texts, spec)
    warn_of_misreading(texts, spec)
    spec.check_sampling(shot.sampling)
