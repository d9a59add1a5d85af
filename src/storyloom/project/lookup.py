"""Finds the scene or portrait that a user names in a command."""

from storyloom.errors import StoryloomError, excerpt
from storyloom.planning.shot import PictureId
from storyloom.project.project import Project


def find_picture(project: Project, typed: str) -> PictureId:
    """Finds a scene by its number or id, or else a portrait by its name or as `NAME@SCENE`."""
    try:
        return project.story.find(typed)
    except StoryloomError:
        if (portrait := _find_portrait(project, typed)) is None:
            raise
    if portrait not in project.portraits:
        raise StoryloomError(
            f"{excerpt(portrait)} has no portrait among the takes. One is drawn only by "
            "--method anchor or reference, for what is in a scene and has no file of its own."
        )
    return portrait


def _find_portrait(project: Project, typed: str) -> str | None:
    story, plan = project.story, project.portrait_plan
    ids = (*story.characters, *story.places, *story.things, *plan.by_id)
    if found := next((key for key in ids if key.casefold() == typed.casefold()), None):
        return found
    name, at, scene = typed.rpartition("@")
    if not at:
        return None
    name, index = story.cast().find(name), story.find(scene)
    if found := next((p.id for p in plan.in_scene(index) if p.name == name), None):
        return found
    raise StoryloomError(f"{story.label(index)} uses no portrait of {excerpt(name)}.")
