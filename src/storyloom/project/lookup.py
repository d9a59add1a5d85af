"""Finds the scene or portrait that a user names in a command."""

from storyloom.errors import StoryloomError, excerpt
from storyloom.planning.ids import PictureId, PortraitId, scene_id
from storyloom.project.project import Project


def find_picture(project: Project, typed: str, may_be_supplied: bool = False) -> PictureId:
    """Finds a scene by its number or id, or else a portrait by its name or as `NAME@SCENE`.

    The name of an outfit or state can stand in place of that scene.
    """
    try:
        return scene_id(project.story, project.story.find(typed))
    except StoryloomError:
        portrait = _find_portrait(project, typed)
        if portrait is None:
            raise
    if portrait not in (project.plan.portraits if may_be_supplied else project.states):
        if portrait in project.plan.portraits:
            raise StoryloomError(
                f"The story supplies {portrait.label(project.story)}, which is used as it is. "
                "It has no takes until you mend it."
            )
        raise StoryloomError(
            f"{excerpt(str(portrait))} has no portrait among the takes. One is drawn only by the "
            "method anchor or reference, for what is in a scene and has no file of its own.",
        )
    return portrait


def _find_portrait(project: Project, typed: str) -> PortraitId | None:
    story = project.story
    main_ids = map(PortraitId, (*story.characters, *story.places, *story.things))
    for portrait_id in (*main_ids, *project.plan.portraits):
        if str(portrait_id).casefold() == typed.casefold():
            return portrait_id
    typed_name, at, typed_scene = typed.rpartition("@")
    if not at:
        return None
    name = story.cast().find(typed_name)
    for state in story.members[name].states:
        if state.casefold() == typed_scene.casefold():
            return PortraitId(name, state)
    index = story.find(typed_scene)
    for portrait in project.plan.strategy.portraits_in(index):
        if portrait.name == name:
            return portrait.id
    raise StoryloomError(f"{story.label(index)} uses no portrait of {excerpt(name)}.")
