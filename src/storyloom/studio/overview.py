"""What the page shows of a project: each picture's takes and state."""

from pathlib import Path
from typing import Any

from storyloom.errors import warnings_to
from storyloom.planning.shot import PictureId
from storyloom.project import manifest
from storyloom.project.project import Project
from storyloom.project.take import Take
from storyloom.studio.looks import LOOKS
from storyloom.studio.workspace import Workspace


def pictures(workspace: Workspace) -> dict[str, Any]:
    with warnings_to(lambda _: None):
        text = workspace.text
        project = workspace.view()
        if project:
            story = project.story
        elif text.source:
            story = workspace.request().story
        else:
            return {"pictures": {}, "casts": {}, "unplaced": []}
    ids = [*text.drawn_ids, "cover"]
    casts = {key: scene.cast for key, scene in zip(ids, story.resolved_scenes, strict=False)}
    if not project:
        return {"pictures": {}, "casts": casts, "unplaced": []}

    def name(which: PictureId) -> str:
        return f"portrait:{which}" if isinstance(which, str) else f"scene:{ids[which]}"

    return {
        "pictures": {name(which): _picture(project, which) for which in project.picture_ids},
        "casts": casts,
        "unplaced": [slot.id or slot.prompt for slot in project.spare.values() if slot.unplaced],
        "takesInstructions": bool(project.manifest.model.defaults.max_references),
    }


def version(workspace: Workspace) -> str:
    """It changes whenever `pictures` may have, and is quick to work out."""
    folder = workspace.folder
    text = workspace.text
    in_use = workspace.in_use
    files = (folder / manifest.NAME, folder / "frames", folder / LOOKS)
    takes = sum(len(in_use.state(which).takes) for which in in_use.picture_ids) if in_use else 0
    return repr((text.revision, workspace.unrecorded, takes, [_changed_at(file) for file in files]))


def _changed_at(file: Path) -> int:
    return file.stat().st_mtime_ns if file.exists() else 0


def _picture(project: Project, which: PictureId) -> dict[str, Any]:
    state = project.state(which)
    key = project.key(which)
    return {
        "status": state.status,
        "changes": list(state.changes),
        "locked": state.locked,
        "isLost": state.lost is not None,
        "shown": state.shown.number if state.shown else None,
        "takes": [_take(take, key) for take in state.takes],
    }


def _take(take: Take, key: str) -> dict[str, Any]:
    url = f"takes/{key}/{take.number}?v={take.digests.picture[:8]}"
    return {"number": take.number, "kind": _kind(take), "url": url}


def _kind(take: Take) -> str:
    if take.enlargement:
        return "enlarged"
    if take.parent is not None:
        return "mended"
    return "yours" if take.is_own else ""
