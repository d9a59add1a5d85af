"""Decides when a new portrait is made from an earlier one, so that it keeps its face."""

from dataclasses import replace

from storyloom.planning.ids import PortraitId
from storyloom.planning.portraits import Portrait
from storyloom.project.inputs import changed_names
from storyloom.project.project import Project
from storyloom.project.take import Take

_CHANGES_OF_LOOK = {"cast", "style", "style_picture"}
_FRESH_STARTS = {"model", "seed", "photo"}


def earlier_take(project: Project, which: PortraitId, keeps_faces: bool | None) -> Take | None:
    """The take to make that portrait's next one from. `keeps_faces` is None for the default."""
    state = project.states[which]
    shown = state.shown
    is_main = project.plan.portraits[which].main is None
    can_keep = is_main and project.plan.method.uses("reference")
    if not (can_keep and shown and shown.recipe) or keeps_faces is False:
        return None
    if keeps_faces:
        return shown
    if not state.changes:  # a retake keeps the face that the take shown kept
        return state.take(shown.recipe.made_from) if shown.recipe.made_from else None
    drawn = shown.recipe.inputs
    changed = set(changed_names(drawn, state.wanted))
    for source, name in (("photo", "photo"), ("style picture", "style_picture")):
        if drawn.portraits.get(source) != state.wanted.portraits.get(source):
            changed.add(name)
    is_hers = project.is_picked(which) or shown.parent or shown.recipe.made_from
    if is_hers and changed & _CHANGES_OF_LOOK and not changed & _FRESH_STARTS:
        return shown
    return None


def made_from(portrait: Portrait, take: Take) -> Portrait:
    earlier = Portrait(f"take {take.number} of {portrait.name}", "earlier", "", str(take.file))
    return replace(portrait, origin=earlier)
